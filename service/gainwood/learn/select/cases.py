"""Which rows are one case, and so must never sit on both sides of a fold."""

from collections.abc import Sequence

from gainwood.learn.sample import Sample
from gainwood.learn.select.census import Census, Keys
from gainwood.tables.spec import Column

_TIMES_CHANCE = 10.0
_MOST_DISAGREEMENT = 0.25  # Among rows with the same features, as a share of that among all rows.
_FEWEST_CASES, _FEWEST_WITHOUT_A_MEASUREMENT = 20, 50
_VALUES_OF_A_MEASUREMENT = 10
_LARGEST_JOINED_SHARE = 0.1  # Half a fold.


def copies_are_one_case(sample: Sample, census: Census) -> bool:
    """Whether identical rows are one case counted again, as by a sampling weight, or separate cases that agree.

    They are one case if they are far more common than the columns' values would make them by chance, and agree in
    the target too. A table with few distinct rows is a table of counts, such as `buys_computer`.
    """
    copies, n_rows = census.copies(sample), float(sample.n_copies)
    if copies.n_kinds == n_rows or copies.n_kinds < _FEWEST_CASES:
        return False
    same_features, same_rows = copies.feature_pairs() - n_rows, copies.row_pairs() - n_rows
    disagreement = 1.0 - copies.target_pairs() / n_rows**2
    if same_features - same_rows > _MOST_DISAGREEMENT * disagreement * same_features:
        return False
    chance, enough = 1.0, copies.n_kinds >= _FEWEST_WITHOUT_A_MEASUREMENT
    for index, column in enumerate(sample.columns):
        n_values, pairs = copies.among_kinds(index)
        chance *= pairs / copies.n_kinds**2
        enough |= not column.is_categorical and n_values > _VALUES_OF_A_MEASUREMENT
        if enough and same_features > _TIMES_CHANCE * chance * n_rows**2:  # Each further column lowers the chance.
            return True
    return False


def cases_of(sample: Sample, census: Census, links: Sequence[Column | None], repeated: bool) -> tuple[Keys, list[bool]]:
    """A key for each row's case, and which of the `links` the cases keep together.

    A link is a column of identifiers, or None for the copies of a row. The first is always kept, and a row with no
    value in it is a case of its own. A later link joins the cases that share a value, unless that chains too many
    rows together to deal them into folds.
    """

    def keys_of(link: Column | None, if_missing: Keys) -> Keys:
        return census.feature_keys(sample) if link is None else census.column_keys(link, if_missing)

    cases, kept = keys_of(links[0], census.feature_keys(sample) if repeated else census.row_keys(sample)), [True]
    for link in links[1:]:
        most = max(census.largest(cases, sample), _LARGEST_JOINED_SHARE * sample.n_copies)
        joined = census.joined(cases, keys_of(link, cases), sample, most)
        kept.append(joined is not None)
        cases = cases if joined is None else joined
    return cases, kept
