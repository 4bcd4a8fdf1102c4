"""Any table in any dialect reads back the same, the shortcuts equal the full rules, and junk is refused cleanly."""

import csv
import gzip
import io
import json
import random
from datetime import date

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gainwood.errors import GainwoodError
from gainwood.tables.encode.encoder import Encoder
from gainwood.tables.infer import columns as infer
from gainwood.tables.options import Limits, ReadOptions
from gainwood.tables.read import read_rows
from gainwood.tables.write import write_table
from tests.tables.support import arrow, by_arrow, contents, parquet, raw, read, rows_of, typed, xlsx

WORDS = st.text("bcé是 ,;|\"'\n#=1", max_size=6).map(lambda text: f"w{text}x")
VALUES = [
    st.integers(-(10**9), 10**9),
    st.integers(-(10**8), 10**8).map(lambda cents: cents / 100),
    st.floats(allow_nan=False, allow_infinity=False).filter(lambda number: abs(number) < 2**53),
    st.dates(date(1901, 1, 1), date(2099, 1, 1)),
    WORDS,
]


@st.composite
def tables(draw):
    """The first row and the column `price` are full, and show which decimal mark is in use."""
    n_rows = draw(st.integers(1, 6))
    columns = {"price": [row + 0.25 for row in range(n_rows)]}
    for position in range(draw(st.integers(1, 4))):
        values = draw(st.sampled_from(VALUES))
        rest = draw(st.lists(values | st.none(), min_size=n_rows - 1, max_size=n_rows - 1))
        columns[f"{draw(WORDS)}{position}"] = [draw(values), *rest]
    return dict(draw(st.permutations(list(columns.items()))))


def as_read(columns):
    return {name: [str(cell) if isinstance(cell, date) else cell for cell in cells] for name, cells in columns.items()}


@st.composite
def text_files(draw, columns):
    delimiter, decimal = draw(st.sampled_from([",.", ";.", ";,", "\t.", "\t,", "|."]))
    grouped, date_format = draw(st.booleans()), draw(st.sampled_from(["%Y-%m-%d", "%d.%m.%Y", "%d %b %Y", "%B %d, %Y"]))
    padding, trailing = draw(st.sampled_from(["", " "])), [""] * draw(st.integers(0, 1))

    def spelt(cell):
        if isinstance(cell, int | float):
            text = f"{cell:,}" if grouped else repr(cell)
            return text.translate(str.maketrans(".,", ",.")) if decimal == "," else text
        return cell.strftime(date_format) if isinstance(cell, date) else cell or ""

    file = io.StringIO()
    quoting = draw(st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]))
    writer = csv.writer(file, delimiter=delimiter, quoting=quoting)
    writer.writerows(draw(st.sampled_from([[], [["A report"], []]])))
    for row in [list(columns), *zip(*columns.values(), strict=True)]:
        writer.writerow([padding + spelt(cell) + padding for cell in row] + trailing)
    text = file.getvalue().replace("\r\n", draw(st.sampled_from(["\n", "\r\n", "\r"])))
    data = text.encode(draw(st.sampled_from(["utf-8", "utf-8-sig", "utf-16"])))
    return gzip.compress(data) if draw(st.booleans()) else data


@settings(max_examples=200)
@given(st.data(), tables())
def test_any_table_in_any_dialect_reads_back(data, columns):
    file = data.draw(text_files(columns))

    assert read(file) == as_read(columns)
    with by_arrow():
        assert read(file) == as_read(columns)


@settings(max_examples=60)
@given(tables())
def test_any_table_in_any_format_reads_back(columns):
    rows = rows_of(**as_read(columns))
    lines = "\n".join(map(json.dumps, rows))

    for source in (
        rows,
        json.dumps(rows),
        lines,
        parquet(columns),
        arrow(columns),
        write_table(columns, "csv", Limits()),
    ):
        assert read(source) == as_read(columns)
    rounded = {
        name: [round(cell, 2) % 1e9 if isinstance(cell, float) else cell for cell in cells]
        for name, cells in columns.items()
    }
    from_sheet = read(xlsx(data=[list(rounded), *zip(*rounded.values(), strict=True)]))
    assert from_sheet == {name: pytest.approx(cells) for name, cells in as_read(rounded).items()}


NUMBERS = ["1", "2", "0", "-0", "12", "1.5", "2.25", "1.234", "1e3", " 7", "", "NA", "?", "nan"]
ODD_CELLS = [
    *[
        "007",
        " 08",
        "1,5",
        "1,234",
        "5%",
        "$3",
        "(4)",
        "inf",
        "1e999",
        "9007199254740993",
        "-",
        "#REF!",
        "0x1",
        "1_0",
        "+1",
    ],
    *["2024-01-31", "2024-01-31 10:00", "01/02/2024", "13/02/2024", "0000-00-00", "9999-12-31T23:59:59-05:00", "10:30"],
    *[
        "a",
        "b",
        "Yes",
        "YES",
        "true",
        "Total",
        "Subtotal",
        "Mean",
        '""',
        '"p\nq"',
        '"p\r\n""q"',
        "x y",
        "[kg]",
        "```",
        "#",
        '"',
        ' "',
        "\n",
        "\0",
        "\u00a0",
        "é",
        "٣",
        "²",
    ],
]
JSON_CELLS = [None, True, False, 0, 1, 1.0, -2.5, 2**53 + 1, 10**400, -999, [], {}]


def random_grid(generator, odd_cells):
    """Mostly a few kinds of cell in each column, so that many grids are tables."""
    width, height = generator.randint(1, 4), generator.randint(1, 7)
    pools = [
        generator.sample(generator.choice([NUMBERS, NUMBERS, odd_cells]), 3)
        + generator.sample(odd_cells, generator.randint(0, 1))
        for _ in range(width)
    ]
    return [list("abcd"[:width]), *([generator.choice(pool) for pool in pools] for _ in range(height))]


def outcome(function, *arguments, **options):
    """The result, or a clean refusal. Any other exception fails the test."""
    try:
        return function(*arguments, **options)
    except GainwoodError as error:
        assert error.status in (413, 422)  # noqa: PT017
        return type(error), error.facts


def described(source, **options):
    result, lines = typed(source, **options), list(raw(source, **options).lines or ())
    json.dumps([vars(summary) for summary in infer.summarize(result.table)], default=vars, allow_nan=False)
    kinds = [(column.type, column.categories) for column in result.table.columns]
    return contents(result.table), kinds, lines, result.reading, result.warnings


def test_junk_is_read_alike_by_both_readers_or_refused_cleanly():
    generator, n_read = random.Random(0), 0
    for _ in range(1000):
        grid, delimiter = random_grid(generator, ODD_CELLS), generator.choice(",;\t")
        for _ in range(generator.choice([0, 0, 1, 2])):
            grid.insert(
                generator.randint(0, len(grid)),
                generator.choice([[], grid[0], [""] * len(grid[0]), generator.sample(ODD_CELLS, 2)]),
            )
        text = "\n".join(map(delimiter.join, grid)) + generator.choice(["", "\n", "\n\n"])
        options = generator.choice(
            [{}, {}, {"decimal": ","}, {"missing": ["1", "a"]}, {"header_row": 0}, {"date_format": "%d/%m/%Y"}]
        )

        options["keep_places"] = generator.random() < 0.5

        expected = outcome(described, text, **options)
        with by_arrow():
            assert outcome(described, text, **options) == expected, (text, options)
        n_read += isinstance(expected[0], dict)
    assert 300 < n_read < 900


@pytest.mark.parametrize(
    "write",
    [
        parquet,
        arrow,
        lambda columns: arrow(columns, pa.ipc.new_file),
        lambda columns: xlsx(data=zip(*columns.values(), strict=True)),
        lambda columns: json.dumps(columns).encode(),
    ],
)
def test_a_damaged_file_is_read_or_refused_cleanly(write):
    generator, data = random.Random(0), write({"x": [1.5, None, 3], "c": ["a", "b", "a"]})
    n_refused = 0
    for _ in range(150):
        at = generator.randrange(len(data))
        n_refused += isinstance(outcome(read, data[:at] + generator.randbytes(1) + data[at + 1 :]), tuple)
    assert n_refused > 10


def columns_found(names, rows):
    try:
        return repr(typed([dict(zip(names, row, strict=True)) for row in rows], target="a").table.columns)
    except GainwoodError as error:
        return error.code


def test_the_order_of_rows_changes_no_column():
    generator = random.Random(1)
    for _ in range(500):
        names, *rows = random_grid(generator, ODD_CELLS + JSON_CELLS)

        assert columns_found(names, rows) == columns_found(names, rows[::-1]), rows


def test_the_quick_encoder_equals_the_full_rules():
    trained = rows_of(a=[1, 2.5], b=["a", "Yes"], c=[True, 1], d=["2024-01-31", None], f=["5%", "9%"])
    generator, options, n_encoded = random.Random(2), ReadOptions(), 0
    encoders = [Encoder(typed(trained, missing=markers).table.columns, ["a"]) for markers in ([], [-999])]
    usual = {
        "a": [1, 0.5, None, -999],
        "b": ["a", "yes", None, "new"],
        "c": [True, 1, 1.0, False],
        "d": ["2024-02-01", None, "NA"],
        "e": [0],
        "f": [0.05, 1, 12, "7%", None],
    }
    for _ in range(1500):
        encoder, names = generator.choice(encoders), generator.sample([*usual, "A", " B"], generator.randint(1, 6))
        arrays = [
            [
                generator.choice(usual[name.strip().lower()] if generator.random() < 0.95 else ODD_CELLS + JSON_CELLS)
                for name in names
            ]
            for _ in range(generator.randint(1, 3))
        ]
        objects = [
            {name: cell for name, cell in zip(names, row, strict=True) if generator.random() < 0.95} for row in arrays
        ]
        for rows, columns in ((arrays, names), (objects, None)):
            quick = outcome(lambda *given: contents(given[0].encode_rows(*given[1:])), encoder, rows, columns, options)
            full = outcome(
                lambda *given: contents(given[0].encode(read_rows(*given[1:]), options)),
                encoder,
                rows,
                columns,
                Limits(),
            )
            assert quick == full, rows
            n_encoded += isinstance(quick, dict)
    assert n_encoded > 1000


@pytest.mark.parametrize(
    ("last_line", "last_row"),
    [
        ("NA,7,b\n\n,,\n", [None, 7, "b"]),
        ('"1,234.5",007,b\n', [1234.5, 7, "b"]),
        (' 2.5 ,7,"b\nc"\n', [2.5, 7, "b\nc"]),
    ],
)
def test_a_large_file_is_judged_by_all_of_its_rows(last_line, last_row, tmp_path):
    path = tmp_path / "large.csv"
    path.write_text(
        "A title\nx,n,c\n" + "".join(f"{row}.5,{row},a\n" for row in range(80_000)) + last_line, "utf-8-sig"
    )

    table = typed(path).table

    assert table.n_rows == 80_001
    assert contents(table.take([0, 80_000])) == {
        "x": [0.5, last_row[0]],
        "n": [0, last_row[1]],
        "c": ["a", last_row[2]],
    }
    assert contents(Encoder(table.columns, []).encode(raw(path), ReadOptions()).take([80_000])) == contents(
        table.take([80_000])
    )


def test_a_stray_cell_in_a_large_file_is_named_by_its_line():
    with pytest.raises(GainwoodError, match=r"row 5000 \(line 5002\) has 'oops'"):
        typed("x,c\n" + "".join(f"{row}.5,a\n" for row in range(5000)) + "oops,a\n")
