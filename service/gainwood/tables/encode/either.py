"""What is asked alike of a table that was sent and of one that was stored."""

from gainwood.errors import UnknownColumn, did_you_mean
from gainwood.tables.encode.encoder import Encoder
from gainwood.tables.encode.stored import recode
from gainwood.tables.options import ReadOptions
from gainwood.tables.raw import RawTable, find_name
from gainwood.tables.table import Table


def encode(table: RawTable | Table, encoder: Encoder, options: ReadOptions, *, allow_absent: bool = False) -> Table:
    if isinstance(table, RawTable):
        return encoder.encode(table, options, allow_absent=allow_absent)
    return recode(table, encoder.columns, encoder.required, allow_absent)


def names_of(table: RawTable | Table) -> list[str]:
    return table.names if isinstance(table, RawTable) else [column.name for column in table.columns]


def column_named(table: RawTable | Table, name: str, option: str) -> str:
    if found := find_name(name, names_of(table)):
        return found
    advice = did_you_mean(name, names_of(table)) or f" Send it, or name another as `{option}`."
    raise UnknownColumn(f"The table has no column '{name}', which is its `{option}`.{advice}", column=name)
