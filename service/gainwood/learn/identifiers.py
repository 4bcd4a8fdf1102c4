"""Columns that name rows, or the people behind them, and describe nothing."""

import re
from collections import Counter

from gainwood.learn.select.census import Census
from gainwood.tables.spec import Column

_FEWEST_ROWS_FOR_AN_ID = 5
_DISTINCT_SHARE_OF_AN_ID = 0.8
_FEWEST_COUNTED, _FEWEST_COUNTED_FROM_ANYWHERE = 20, 100
_FEWEST_GROUPS = 20
_SHARE_OF_ONE_FORM = 0.9  # The rest may be placeholders, such as 0 or `anonymous`.
_MOST_ROWS_OF_A_GROUP = 20  # On average. With more, a `shop_id` is a category that new rows will have too.

_SUFFIX = r"(id|uuid|guid|key|no|nr)"
_PERSON = r"(cust|customer|client|user|patient|member|account|applicant|borrower|household|subject|person|employee)"
# Numbers that are all different are mostly measurements, so it takes a name to mark them as an ID.
_ID_NAME = re.compile(rf"(?i:(^|[\W_]){_SUFFIX}\.?$)|[a-z](Id|ID)$|[编編序][号號]")
_ROW_NAME = re.compile(rf"{_ID_NAME.pattern}|(?i:(^|[\W_])(index|row|row_?(id|num|number))$)")
_PERSON_NAME = re.compile(rf"(?i)(^|[\W_])({_PERSON}[\W_]?({_SUFFIX}|num|number|ref|name)|e-?mail|ssn|iban)\.?$")
_BARE_PERSON = re.compile(rf"(?i){_PERSON}")  # A `subject` may be a person, or a topic.
_COUNT_NAME = re.compile(r"(?i)(no|nr|num|number)\.?$")
_PERSON_VALUE = re.compile(r"[^@\s]+@[^@\s]+\.\w+|[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}")
_SERIAL = re.compile(r"(?P<prefix>[^\W\d]+[-_ ]?)\d{3,}")


def names_rows(column: Column, census: Census) -> bool:
    """Whether nearly every row has its own value, as with an application's number or a row counter."""
    if not column.is_categorical and not _is_whole(column):
        return False
    n_known = census.n_rows - column.missing_count
    if not column.is_categorical and not _ROW_NAME.search(column.name):
        return _is_counter(column, census, n_known)
    n_distinct, _ = count_values(column, census)
    if n_distinct < max(_FEWEST_ROWS_FOR_AN_ID, _DISTINCT_SHARE_OF_AN_ID * n_known):
        return False
    if column.is_categorical and not _ID_NAME.search(column.name):  # In a table of counts, each category has one row.
        n_known = census.count_known(column)
    return bool(n_distinct > _DISTINCT_SHARE_OF_AN_ID * n_known)


def names_groups(column: Column, census: Census) -> bool:
    """Whether it is an identifier that repeats, such as a customer's number or an email."""
    if not column.is_categorical and not _is_whole(column):
        return False
    personal = names_people(column)
    if not (personal or _ID_NAME.search(column.name) or _has_form(column, _SERIAL)):
        return False
    n_distinct, n_known = count_values(column, census)
    may_be_a_count = column.minimum == 0 and _COUNT_NAME.search(column.name)  # As `account_no` may.
    surely = personal and not may_be_a_count and not _BARE_PERSON.fullmatch(column.name)
    return _FEWEST_GROUPS <= n_distinct < n_known and bool(surely or n_known <= _MOST_ROWS_OF_A_GROUP * n_distinct)


def names_people(column: Column) -> bool:
    """By its name, or by values that are emails or UUIDs."""
    named = _PERSON_NAME.search(column.name) or _BARE_PERSON.fullmatch(column.name)
    return bool(named) or _has_form(column, _PERSON_VALUE)


def count_values(column: Column, census: Census) -> tuple[int, int]:
    """Its distinct values, and the rows that have one."""
    if column.distinct_count is None:
        return census.count_values(column)
    return column.distinct_count, census.n_rows - column.missing_count


def _has_form(column: Column, form: re.Pattern[str]) -> bool:
    """Whether nearly all its values do, with the same `prefix` if the form has one."""
    some = column.some_categories
    prefixes = Counter(match.groupdict().get("prefix") for label in some if (match := form.fullmatch(str(label))))
    return bool(prefixes) and max(prefixes.values()) >= _SHARE_OF_ONE_FORM * len(some)


def _is_counter(column: Column, census: Census, n_known: int) -> bool:
    """Each number once, with few gaps. A short run must start at 0 or 1, or it may be ages or years."""
    lowest, highest = column.minimum or 0.0, column.maximum or 0.0
    long_enough = n_known >= (_FEWEST_COUNTED if lowest in (0, 1) else _FEWEST_COUNTED_FROM_ANYWHERE)
    is_dense = n_known - 1 <= highest - lowest < 2 * n_known
    return long_enough and is_dense and count_values(column, census)[0] == n_known


def _is_whole(column: Column) -> bool:
    return column.type == "numeric" and column.whole
