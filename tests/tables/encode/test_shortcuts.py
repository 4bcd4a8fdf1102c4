"""A shortcut gives the table that the full rules give, or leaves the rows to them."""

import json
import random
import struct
from contextlib import suppress
from decimal import Decimal
from functools import partial
from itertools import product

import msgspec
import numpy as np
import pyarrow as pa
import pytest

from gainwood.errors import GainwoodError
from gainwood.tables.encode import json_rows, shortcut
from gainwood.tables.encode.arrow import PlainArrow
from gainwood.tables.encode.encoder import Encoder
from gainwood.tables.encode.json_rows import PlainJson, cells_as_sent
from gainwood.tables.encode.json_scan import ARRAYS, COLUMNS, FLAT
from gainwood.tables.encode.shortcut import Shortcut
from gainwood.tables.formats.json_batches import skim
from gainwood.tables.options import Limits, ReadOptions
from gainwood.tables.raw import RawTable, Reading
from gainwood.tables.read import read_rows
from tests.tables.support import contents, raw, rows_of, typed
from tests.tables.test_properties import JSON_CELLS, ODD_CELLS

TRAINED = rows_of(
    a=[1, 2.5], b=["a", "Yes"], c=[True, 1], d=["2024-01-31", None], f=["5%", "9%"], é=[0.5, 3], v=[None, None]
)
USUAL = {
    "a": [1, 0.5, None, -999, -1e-7, "NA", "1.234", "2,5"],
    "b": ["a", "yes", None, "new", 'quote " and \\', "[{,:}]"],
    "c": [True, 1, 1.0, False],
    "d": ["2024-02-01", None, "NA"],
    "e": [0, "unused", {"a": [1, "]"]}, None, False],
    "f": [0.05, 1, "7%", "900%", None],
    "é": [1 / 3, 10**20, 1e-300],
    "v": [None, 3, "anything"],
    "": [1],
}
NAMES = [*"abcdeféV", "A", " B", "e ", "É", ""]  # The last five may clash with others.
STYLES = [{}, {"ensure_ascii": False, "separators": (",", ":")}, {"indent": "\t", "separators": (" ,", " : ")}]


def checked(text):
    return msgspec.json.decode(text, type=msgspec.Raw)


def stream_of(batch):
    with pa.ipc.new_stream(sink := pa.BufferOutputStream(), batch.schema) as writer:
        writer.write(batch)
    return sink.getvalue().to_pybytes()


def random_tables(n_tables):
    generator = random.Random(2)
    encoders = [Encoder(typed(TRAINED, missing=markers).table.columns, ["a"]) for markers in ([], [-999])]
    shortcuts = [(each, PlainJson(each)) for each in map(Shortcut, encoders)]
    for _ in range(n_tables):
        names = generator.sample(NAMES if generator.random() < 0.3 else NAMES[:-5], generator.randint(1, 6))
        pools = [USUAL[name.strip().lower()] for name in names]
        arrays = [
            [generator.choice(pool if generator.random() < 0.97 else ODD_CELLS + JSON_CELLS) for pool in pools]
            for _ in range(generator.randint(1, 4))
        ]
        yield generator, *generator.choice(shortcuts), names, arrays


def by_full_rules(encoder, read, allow_absent=False):
    with suppress(GainwoodError):
        return encoder.encode(read(), ReadOptions(), allow_absent=allow_absent)
    return None


def compared(quick, full):
    """Whether the shortcut took the rows, and whether the full rules did."""
    if quick is not None:
        assert full is not None
        assert (contents(quick), quick.absent) == (contents(full), full.absent)
    return quick is not None, full is not None


@pytest.mark.parametrize("few_values", [0, 100])
def test_json_in_every_form_is_read_as_by_the_full_rules(monkeypatch, few_values):
    for module in (shortcut, json_rows):
        monkeypatch.setattr(module, "FEW_VALUES", few_values)
    outcomes = []
    for generator, own, plain, names, arrays in random_tables(500):
        style, absent = generator.choice(STYLES), {"allow_absent": generator.random() < 0.8}
        pairs = [[pair for pair in zip(names, row, strict=True) if generator.random() < 0.95] for row in arrays]
        objects = [dict(generator.sample(row, len(row))) for row in pairs]
        full = by_full_rules(own.encoder, partial(read_rows, objects, None, Limits()), **absent)
        outcomes.append(compared(plain.encode_rows(checked(json.dumps(objects, **style)), None, 99, **absent), full))
        full = by_full_rules(own.encoder, partial(read_rows, arrays, names, Limits()), **absent)
        flat, columns = [cell for row in arrays for cell in row], list(map(list, zip(*arrays, strict=True)))
        for form, cells, n_rows in ((ARRAYS, arrays, None), (FLAT, flat, len(arrays)), (COLUMNS, columns, len(arrays))):
            array = checked(json.dumps(cells, **style))
            outcomes.append(compared(plain.encode_arrays(array, tuple(names), form, 99, n_rows, **absent), full))
        outcomes.append(compared(own.encode_columns(tuple(names), columns, **absent), full))
    assert outcomes.count((True, True)) > 1000
    assert outcomes.count((True, True)) > 2 * outcomes.count((False, True))


@pytest.mark.parametrize("cells", [[0.5, np.nan, -999], [1, 0, -999], [True, False], [np.inf, 1], [12.0]], ids=str)
@pytest.mark.parametrize("name", list("abcdfv"))
def test_arrays_are_read_as_by_the_full_rules(name, cells):
    encoder, array = Encoder(typed(TRAINED, missing=[-999]).table.columns, []), np.array(cells)
    table = RawTable([name], [pa.chunked_array([array])], len(cells), Reading("json"))

    quick = Shortcut(encoder).encode_columns((name,), [array], allow_absent=False)

    taken, is_sound = compared(quick, by_full_rules(encoder, lambda: table))
    assert taken == is_sound


@pytest.mark.parametrize("names", ["xy", "yx", "Xy", "xyz"])
@pytest.mark.parametrize("cells", [[0.1, np.nan, -999], [1, 0, -999], [True, False], [np.inf, 1], [12.0]], ids=str)
def test_a_block_of_numbers_is_read_as_by_the_full_rules(names, cells):
    encoder = Encoder(typed(rows_of(x=[0.5, 2], y=[0.5, 2]), missing=[-999]).table.columns, [])
    block = np.array([np.roll(cells, at) for at in range(len(names))], order="F")
    body = stream_of(pa.record_batch(list(block), names=list(names)))
    own, full = Shortcut(encoder), by_full_rules(encoder, partial(raw, body))

    for quick in (own.encode_columns(tuple(names), block, allow_absent=False), PlainArrow(own).encode(body, 9)):
        taken, is_sound = compared(quick, full)
        assert taken == is_sound


ARROW_CELLS = [
    *(pa.array([1, 0, None], kind) for kind in ("float64", "int64", "int8", "uint8", "int16")),
    *(pa.array([0.1, None, -999], kind) for kind in ("float32", "float64")),
    *(pa.array(["yes", None, "2024-02-01"], kind) for kind in ("string", "large_string", "string_view")),
    pa.array([None, 20_000], "date32"),
    pa.array([None, 10**18], pa.timestamp("ns", "Europe/Paris")),
    pa.array(["2024-02-01", "NA", None]),
    pa.array(["5%", "0.5"]).dictionary_encode(),
    pa.array([True, None]),
    pa.array([np.inf, np.nan]),
    pa.nulls(2),
]


@pytest.mark.parametrize("n_copies", [1, 60])
def test_arrow_is_read_as_by_the_full_rules(n_copies):
    encoder = Encoder(typed(TRAINED, missing=[-999]).table.columns, [])
    plain, outcomes = PlainArrow(Shortcut(encoder)), []
    for name, cells in product("abcdefv", ARROW_CELLS):
        cells = pa.concat_arrays([cells] * n_copies)
        batch = pa.record_batch({name: cells, "é": pa.array(np.arange(len(cells)) / 10, "float32")})
        body = stream_of(batch)
        outcomes.append(compared(plain.encode(body, 999), by_full_rules(encoder, partial(raw, body))))
    assert outcomes.count((True, True)) > 10 * outcomes.count((False, True))


def test_kept_cells_are_as_they_were_sent():
    cells = [1, 1.0, True, None, "1", 2**64 + 1, [1], 1]
    objects, arrays = (
        json.dumps([{"x": 0.5, "id": cell} for cell in cells]),
        json.dumps([[0.5, cell] for cell in cells]),
    )

    for text, columns in ((objects, None), (arrays, ("x", "id"))):
        assert repr(cells_as_sent(checked(text), columns, ["id"], 99)) == repr({"id": cells})
        assert cells_as_sent(checked(text), columns, ["id", "ID"], 99) is None


@pytest.fixture(scope="module")
def plain():
    return PlainJson(Shortcut(Encoder(typed(rows_of(x=[0.5, 2], y=[0.5, 2])).table.columns, [], Limits(max_columns=4))))


def test_every_number_is_rounded_as_python_rounds_it(plain):
    generator, texts = random.Random(3), ["0", "-0.0", "0e999", "1E+2", "1e23", "5e-324", "9007199254740993", "1e-400"]
    for _ in range(8000):
        (anywhere,) = struct.unpack("d", struct.pack("Q", generator.randrange(0x7FE << 52)))
        number = generator.choice([anywhere, generator.gauss(0, 1), generator.gauss(0, 1) * 1e17])
        halfway = (Decimal(number) + Decimal(np.nextafter(number, np.inf))) / 2
        digits = generator.randrange(10 ** generator.randint(1, 21))
        texts += [repr(number), f"{halfway:.{generator.randint(14, 20)}e}", f"{digits}e{generator.randint(-30, 30)}"]
        texts += [f"{number % 1e6:.{generator.randint(0, 22)}f}"]

    rows = plain.encode_arrays(checked(f"[{','.join(texts)}]"), ("x",), FLAT, 10**6, len(texts), allow_absent=False)

    assert rows.numbers[0].tolist() == list(map(float, texts))


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        *[(text, None) for text in ("[]", "7", '"{"', '{"x": {}}', "[[{}]]", "[{}, 1]", '[{"x": 1, "x": 2}]')],
        *[(text, None) for text in ('[{"z": 1e999}]', '[{"z": 1, " z": 1}]', json.dumps([dict.fromkeys("abcde")]))],
        ("[{}, {}, {}, {}]", None),
        *[(text, ("x", "y")) for text in ("[[1]]", "[[1, 2, 3]]", "[[1, 2], []]", "[[1, 2], 3]", '[{"x": [1]}]')],
        ("[[]]", ()),
    ],
)
def test_rows_of_another_form_or_past_a_limit_are_left(plain, text, columns):
    assert plain.encode_rows(checked(text), columns, 3, allow_absent=True) is None


@pytest.mark.parametrize(
    ("form", "text"),
    [
        *[(FLAT, text) for text in ("[1, 2]", "[1, 2, 3]", "[1, 2, 3, 4, 5, 6]")],
        *[(COLUMNS, text) for text in ("[[1, 2]]", "[[1, 2], [3]]", "[[1, 2], [3, 4, 5]]", "[[1, 2], null]")],
        (COLUMNS, "[[1, 2], [3, 4], [5, 6]]"),
    ],
)
def test_tensors_that_belie_their_shape_are_left(plain, form, text):
    assert plain.encode_arrays(checked(text), ("x", "y"), form, 99, 2, allow_absent=True) is None


def test_skimming_takes_pythons_nan_but_no_other_fault():
    assert bytes(skim(checked, b'[NaN, "NaN"]')) == b'[null, "NaN"]'
    faults = [b'["\xff"]', b"[NaN, Infinity]", b"[01]", b'["a]', b"[1,]", b"[1.]", b"[-]", b"[1e]", b"[nul]", b"[[1}]"]
    for text in [*faults, b'["\\ud800"]', b'["\\x"]', b'["\n"]', b'[{"a"}]', b"[1 2]", b"[" * 10**5 + b"]" * 10**5]:
        assert skim(checked, text) is None, text[:20]
