"""PMML's lists of predicates to tests of one column each.

At each step one column's values are divided into cells on which no predicate in question changes. One value of each
cell is then taken through the source, and cells with the same outcome share a branch:

    children    x < 3 → A,  x > 7 → B,  True → C
    cells       (-inf, 2.99…]   (2.99…, 7]   (7, inf)   missing
    outcomes    A               C            B          C
    tests       x <= 2.99…: A, otherwise x <= 7: C, otherwise B. A missing x goes right, then left.
"""

from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import groupby, takewhile
from typing import Any, NamedTuple

from gainwood.export.document import Split
from gainwood.export.pmml_import.elements import Budget
from gainwood.export.pmml_import.expressions import Expression
from gainwood.export.pmml_import.inputs import Input
from gainwood.export.pmml_import.predicates import Predicate, tests_of
from gainwood.export.pmml_import.source import Choosing, Ending, Outcome, Source, SourceNode
from gainwood.export.pmml_import.values import LARGEST, UNLISTED, InvalidCell, Value
from gainwood.tables.values.cells import shown

# A child that rows reach in several ways is written once for each.
_MOST_GROWTH, _LEAST_NODES = 10, 20_000


@dataclass(eq=False, slots=True)
class Draft:
    """A node of the new tree, without its figures."""

    source: SourceNode  # Whose answer it gives.
    split: Split | None = None
    children: list["Draft"] = field(default_factory=list)
    # What becomes of the rows that end here, with the tested value "missing" or "known": whether they are answered.
    ends: dict[str, bool] = field(default_factory=dict)


class Span(NamedTuple):
    low: float  # low < number <= high
    high: float
    missing: bool


# The values that can reach a node. Those of a column of categories include UNLISTED and None.
Region = dict[Input, Any]


def _skipping(state: Choosing, predicates: list[Predicate]) -> Callable[[Value], Choosing]:
    """Where each child has its own categories, a cell need not be tried on those before the first that lists it."""
    sets = [each.members for each in predicates if isinstance(each, Expression) and each.members]
    if len(sets) < len(predicates) or len({value_of for value_of, _ in sets}) > 1:
        return lambda _: state
    first = {value: at for at, (_, values) in reversed(list(enumerate(sets))) for value in values}

    def ahead(cell: Value) -> Choosing:
        with suppress(InvalidCell):
            if (value := sets[0][0](cell)) is not None:
                at = first.get(value, len(sets) - 1)
                return Choosing(state.node, state.child + at, predicates[at])
        return state

    return ahead


class Splitter:
    def __init__(self, source: Source, budget: Budget, max_nodes: int) -> None:
        self._source, self._budget = source, budget
        self._most_nodes, self._n_nodes = min(max_nodes, _MOST_GROWTH * source.n_nodes + _LEAST_NODES), 0
        self._pending: list[tuple[Draft, Outcome, Region]] = []
        self._everything: Region = {}

    def run(self) -> Draft:
        root = self._draft(self._source.top, self._source.enter(self._source.top), {})
        while self._pending:
            self._settle(*self._pending.pop())
        return root

    def _draft(self, source: SourceNode, outcome: Outcome | None, region: Region) -> Draft:
        """Without an outcome, the caller gives it its test."""
        self._n_nodes += 1
        if self._n_nodes > self._most_nodes:
            raise source.place.inexact(f"the tree grows past {self._most_nodes:,} nodes that test one column each")
        self._budget.spend(len(region) // 10, source.place)
        draft = Draft(source)
        if outcome is not None:
            self._pending.append((draft, outcome, region))
        return draft

    def _settle(self, draft: Draft, outcome: Outcome, region: Region) -> None:
        while isinstance(outcome, Choosing):
            draft.source = outcome.node
            column = next((test.input for test in tests_of(outcome.predicate)), None)
            if column is None:
                outcome = self._source.step(outcome, None, None)[0]
                continue
            reaching = region[column] if column in region else self._all_of(column)
            routes = self._routes(outcome, column, reaching)
            if routes.get(None) is Ending.BLENDED and not self._has_a_branch_for_each_child(
                outcome.node, column, routes
            ):
                routes[None] = Ending.REFUSED
            if len(set(routes.values())) > 1:
                if column.is_categorical:
                    self._by_category(draft, column, routes, region)
                else:
                    self._by_number(draft, column, routes, region | {column: reaching})
                return
            outcome = next(iter(routes.values()), Ending.REFUSED)
        if isinstance(outcome, SourceNode):
            draft.source = outcome
        draft.ends["known"] = isinstance(outcome, SourceNode)

    def _all_of(self, column: Input) -> Any:
        if column not in self._everything:
            accepted = column.accepted()
            low, high = accepted.span
            self._everything[column] = (
                [*column.categories(), *[UNLISTED] * accepted.unseen, *[None] * accepted.missing]
                if column.is_categorical
                else Span(low, min(high, LARGEST), accepted.missing)
            )
        return self._everything[column]

    def _routes(self, state: Choosing, column: Input, reaching: Any) -> dict[Value, Outcome]:
        """The outcome of each cell. A cell of numbers goes by its upper end."""
        node = state.node
        following = (node.children[at] for at in range(state.child + 1, len(node.children)))
        predicates = [
            state.predicate,
            *(each.predicate for each in takewhile(lambda c: c.inputs <= {column}, following)),
        ]
        tests = [test for predicate in predicates for test in tests_of(predicate)]
        cells = reaching
        if not column.is_categorical:
            low, high, missing = reaching
            cuts = {column.on_grid(cut) for test in tests if test.input is column for cut in test.breaks}
            cells = [*sorted(cut for cut in cuts if low < cut < high), *[high] * (low < high), *[None] * missing]
        size = sum(test.size for test in tests)
        self._budget.spend(size, node.place)
        routes, ahead = {}, _skipping(state, predicates)
        for cell in cells:
            steps = [self._source.step(ahead(meaning), column, meaning) for meaning in column.meanings(cell)]
            self._budget.spend(sum(n_tried for _, n_tried in steps) * (size // len(predicates) + 1), node.place)
            outcomes = {outcome for outcome, _ in steps}
            routes[cell] = outcomes.pop() if len(outcomes) == 1 else Ending.REFUSED
        return routes

    def _by_category(self, draft: Draft, column: Input, routes: dict[Value, Outcome], region: Region) -> None:
        node, missing = draft.source, routes.get(None)
        groups: defaultdict[Outcome, list[Value]] = defaultdict(list)
        for cell, outcome in routes.items():
            if cell is not None:
                groups[outcome].append(cell)
        # Categories that end here need no branch, if they are all that the test leaves out.
        unlisted = routes.get(UNLISTED)
        stop = next((each for each in (node, Ending.REFUSED) if each in groups and unlisted in (None, each)), None)
        branches = self._in_order(node, [outcome for outcome in groups if outcome is not stop])
        if missing is not None and missing not in (node, Ending.REFUSED, Ending.BLENDED, *branches):
            branches.append(missing)
        names = [cell for outcome in branches for cell in groups.get(outcome, ()) if cell is not UNLISTED]
        if stop is not None and (len(branches) < 2 or not names):
            branches, stop = [*branches, stop], None
        if len(branches) < 2 and missing is not None:
            branches.append(missing)
        listed = [[cell for cell in groups.get(outcome, ()) if cell is not UNLISTED] for outcome in branches]
        if not any(listed):  # Only unlisted and missing values get here, and a test must list something.
            if not (categories := column.categories()):
                raise column.place.inexact(f"no category of {shown(column.name)} is named", "List one as a Value.")
            listed[branches.index(unlisted)] = categories[:1]  # type: ignore[arg-type]
        draft.split = Split(
            feature=column.name,
            test="categories",
            groups=listed,
            missing=self._route_of_missing(draft, missing, branches),
            unseen=branches.index(unlisted) if unlisted in branches else "stop",
            children=[],
        )
        if stop is not None:
            draft.ends["known"] = stop is node
        for outcome in branches:
            cells = [*groups.get(outcome, ()), *[None] * (missing in (outcome, Ending.BLENDED))]
            draft.children.append(self._draft(node, outcome, region | {column: cells}))

    def _by_number(self, draft: Draft, column: Input, routes: dict[Value, Outcome], region: Region) -> None:
        node, missing, span = draft.source, routes.pop(None, None), region[column]
        runs: list[tuple[float, Outcome]] = []
        for high, outcome in routes.items():
            runs[len(runs) - bool(runs and runs[-1][1] == outcome) :] = [(high, outcome)]
        outcomes = [outcome for _, outcome in runs]
        if len(runs) == 1 or missing not in (None, node, Ending.REFUSED, Ending.BLENDED, *outcomes):
            draft.split = Split(feature=column.name, test="presence", missing=1, children=[])
            known = self._draft(
                node, outcomes[0] if len(runs) == 1 else None, region | {column: span._replace(missing=False)}
            )
            draft.children = [known, self._draft(node, missing, region | {column: Span(0, 0, True)})]
            draft, missing = known, None
        if len(runs) > 1:
            self._thresholds(draft, column, runs, span.low, missing, region)

    def _thresholds(
        self,
        draft: Draft,
        column: Input,
        runs: list[tuple[float, Outcome]],
        low: float,
        missing: Outcome | None,
        region: Region,
    ) -> None:
        """Halves the runs, so the recursion is only as deep as the logarithm of their number."""
        halves = runs[: len(runs) // 2], runs[len(runs) // 2 :]
        takers = [next((outcome for _, outcome in half if outcome == missing), half[0][1]) for half in halves]
        route = self._route_of_missing(draft, missing, [] if missing is Ending.REFUSED else takers)
        threshold = halves[0][-1][0]
        draft.split = Split(feature=column.name, test="threshold", threshold=threshold, missing=route, children=[])
        for branch, (half, start) in enumerate(zip(halves, (low, threshold), strict=True)):
            onward = missing if route in (branch, "blend") else None
            within = region | {column: Span(start, half[-1][0], onward is not None)}
            draft.children.append(self._draft(draft.source, half[0][1] if len(half) == 1 else None, within))
            if len(half) > 1:
                self._thresholds(draft.children[-1], column, half, start, onward, region)

    def _route_of_missing(self, draft: Draft, missing: Outcome | None, branches: list[Outcome]) -> Any:
        if missing in branches:
            return branches.index(missing)
        if missing is Ending.BLENDED:
            return "blend"
        if missing is not None:
            draft.ends["missing"] = missing is not Ending.REFUSED
        return "stop"

    def _has_a_branch_for_each_child(self, node: SourceNode, column: Input, routes: dict[Value, Outcome]) -> bool:
        """And for nothing else, as a blend needs."""
        outcomes = [outcome for outcome, _ in groupby(outcome for cell, outcome in routes.items() if cell is not None)]
        if column.is_categorical:
            stop = routes.get(UNLISTED, node if node in outcomes else Ending.REFUSED)
            outcomes = list(set(outcomes) - {stop}) if stop in (node, Ending.REFUSED) else []
        children = set(map(self._source.enter, node.children))
        return len(outcomes) == len(node.children) == len(children) > 1 and set(outcomes) == children

    def _in_order(self, node: SourceNode, outcomes: list[Outcome]) -> list[Outcome]:
        """As the file has the children."""
        rank = {self._source.enter(child): at for at, child in enumerate(node.children)} if len(outcomes) > 1 else {}
        self._budget.spend(len(rank), node.place)
        return sorted(outcomes, key=lambda outcome: rank.get(outcome, len(rank)))
