"""How a node's answer comes from its training rows.

    answer = (count × observed + m × prior) / (count + m)

where `observed` is the rows' share of a class, or their mean. A tree stores neither the priors nor the bounds of
`monotonic`, so both are worked out from its counts and its answers.
"""

from gainwood.explain.report_types import Estimate
from gainwood.shares import percent
from gainwood.tree.conditions import describe_label
from gainwood.tree.model import Tree, decide
from gainwood.tree.unverified import is_unverified

_PRIORS = {  # With what to add under `monotonic`.
    "parent": ("the parent node's answer", ", before `monotonic` moves any"),
    "forest": (
        "the mean answer here of the forest that this tree learned from",
        ", together with any move that `monotonic` made",
    ),
}
_TOLERANCE = 1e-12


def estimate_of(tree: Tree, node: int, output: int | None = None) -> Estimate:
    """`output` is a class's index. By default it is the positive class, or else the one that the node predicts."""
    nodes, count = tree.nodes, float(tree.nodes.weight[node])
    if output is None:
        predicted = int(tree.decisions[node]) if tree.classes else 0
        output = predicted if tree.positive_class is None else tree.positive_class
    observed = _observed(tree, node, output)
    estimate = Estimate(
        count=count,
        observed=observed,
        shrinkage=0.0,
        unadjusted=observed,
        answer=float(nodes.answer[node, output]),
        detail="",
    )
    if tree.classes:
        estimate["for_class"], estimate["class_count"] = tree.classes[output], float(nodes.class_counts[node, output])
    is_fixed = node in tree.about.fixed_predictions
    if tree.classes or not is_fixed:
        _add_prior(estimate, tree, node, output)
    if is_fixed and not tree.classes:
        estimate["adjustment"] = "fixed"
    elif _is_answer(estimate["unadjusted"], estimate):
        estimate["unadjusted"] = estimate["answer"]
    else:
        estimate["adjustment"] = "monotonic" if tree.about.parameters.get("monotonic") else "imported"
    sentences = [_of_rows(tree, estimate), *_of_prior(tree, estimate), *_of_adjustment(tree, estimate)]
    if tree.cost_matrix is not None:
        estimate["expected_costs"] = (nodes.answer[node] @ tree.cost_matrix).tolist()
        sentences += [] if is_fixed else _of_costs(tree, node, estimate["expected_costs"])
    if tree.classes:
        sentences += _of_fixed_class(tree, node) if is_fixed else _of_cutoff(tree, node)
    estimate["detail"] = " ".join(sentences)
    return estimate


def _observed(tree: Tree, node: int, output: int) -> float:
    nodes = tree.nodes
    return float(nodes.class_counts[node, output] / nodes.weight[node] if tree.classes else nodes.mean[node])


def _is_answer(value: float, estimate: Estimate) -> bool:
    """Whether they differ only by rounding."""
    size = 1.0 if "for_class" in estimate else max(abs(estimate["observed"]), abs(estimate.get("prior", 0.0)))
    return abs(value - estimate["answer"]) <= _TOLERANCE * size


def _add_prior(estimate: Estimate, tree: Tree, node: int, output: int) -> None:
    about, count, observed, answer = tree.about, estimate["count"], estimate["observed"], estimate["answer"]
    m, from_forest = about.parameters.get("shrinkage", 0), about.parameters.get("prior") == "forest"
    if not m or (node == 0 and (not from_forest or _is_answer(observed, estimate))):
        return
    if from_forest:
        prior = answer + (answer - observed) * count / m
        prior = min(max(prior, 0.0), 1.0) if tree.classes else prior  # Rounding can put it outside.
    else:
        estimate["prior"] = prior = _before_clipping(tree, int(tree.parents[node]), output, m)
        # A tree of version 1 states m in rows, which is not the unit of its counts if its weights had fractions.
        may_be_in_rows = not (about.parameters.get("monotonic") or is_unverified(about))
        is_off = not _is_answer(_shrunk(count, observed, m, prior), estimate)
        if may_be_in_rows and is_off and min(observed, prior) < answer < max(observed, prior):
            m = count * (answer - observed) / (prior - answer)
    estimate["prior"], estimate["prior_source"] = prior, "forest" if from_forest else "parent"
    estimate["shrinkage"], estimate["unadjusted"] = float(m), _shrunk(count, observed, m, prior)


def _before_clipping(tree: Tree, node: int, output: int, m: float) -> float:
    """The answer that a node hands down as its children's prior. `monotonic` acts only after all are shrunk."""
    if not tree.about.parameters.get("monotonic"):
        return float(tree.nodes.answer[node, output])
    path = [node]
    while path[-1]:
        path.append(int(tree.parents[path[-1]]))
    answer = _observed(tree, 0, output)
    for each in reversed(path):
        answer = _shrunk(float(tree.nodes.weight[each]), _observed(tree, each, output), m, answer)
    return answer


def _shrunk(count: float, observed: float, m: float, prior: float) -> float:
    return observed + m / (count + m) * (prior - observed)


def _number(value: float) -> str:
    return f"{value:,.0f}" if 1e5 <= abs(value) < 1e15 else f"{value:,.6g}"


def _shown(tree: Tree, answer: float) -> str:
    return percent(answer) if tree.classes else _number(answer)


def _rows(count: float, kind: str) -> str:
    return f"{_number(count)} {kind} {'row' if count == 1 else 'rows'}"


def _of_rows(tree: Tree, estimate: Estimate) -> str:
    rows, observed = _rows(estimate["count"], "training"), _shown(tree, estimate["observed"])
    if not tree.classes:
        return f"The mean of the {rows} here is {observed}."
    count, label = estimate["class_count"], describe_label(estimate["for_class"])
    return f"Of the {rows} here, {_number(count)} {'has' if count == 1 else 'have'} the class {label}: {observed}."


def _of_prior(tree: Tree, estimate: Estimate) -> list[str]:
    if "prior" not in estimate:
        return []
    source, in_order = _PRIORS[estimate["prior_source"]]
    return [
        f"Adding m = {_rows(estimate['shrinkage'], 'imaginary')} at the prior of {_shown(tree, estimate['prior'])} "
        f"gives {_shown(tree, estimate['unadjusted'])}.",
        f"The prior is {source}{in_order if tree.about.parameters.get('monotonic') else ''}.",
    ]


def _of_adjustment(tree: Tree, estimate: Estimate) -> list[str]:
    if "adjustment" not in estimate:
        return []
    answer = _shown(tree, estimate["answer"])
    if estimate["adjustment"] == "monotonic":
        verb = "raised" if estimate["answer"] > estimate["unadjusted"] else "lowered"
        return [f"That is {verb} to {answer}, to keep the order that `monotonic` asks for."]
    if estimate["adjustment"] == "fixed":
        return [f"An edit has fixed the prediction here as {answer}."]
    return [f"The imported file sets the answer to {answer} instead."]


def _of_fixed_class(tree: Tree, node: int) -> list[str]:
    fixed, own = tree.prediction_at(node), tree.classes[tree.decide(tree.nodes.answer[node : node + 1])[0]]
    otherwise = "" if fixed is own else f" By its rows it would be {describe_label(own)}."
    return [f"An edit has fixed the prediction here as {describe_label(fixed)}.{otherwise}"]


def _of_cutoff(tree: Tree, node: int) -> list[str]:
    if not (cutoff := tree.cutoff):
        return []
    verb = "reaches" if tree.decisions[node] == cutoff.positive else "is below"
    positive, predicted = describe_label(tree.classes[cutoff.positive]), describe_label(tree.prediction_at(node))
    return [
        f"The probability of {positive} {verb} the cut-off of {cutoff.probability!r}, so the tree predicts {predicted}."
    ]


def _of_costs(tree: Tree, node: int, expected: list[float]) -> list[str]:
    cheapest, likeliest = int(tree.decisions[node]), int(decide(tree.nodes.answer[node : node + 1], None)[0])
    if cheapest == likeliest:
        return []
    chosen, other = describe_label(tree.classes[cheapest]), describe_label(tree.classes[likeliest])
    least, more = f"{expected[cheapest]:.3g}", f"{expected[likeliest]:.3g}"
    return [
        f"The likeliest class is {other}, but under `costs` the tree predicts {chosen}: its expected cost is "
        f"{least} a row, {'and that of the likeliest is no lower' if least == more else f'against {more}'}."
    ]
