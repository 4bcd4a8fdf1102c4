"""Arrays that are stored compressed."""

import hashlib

import numpy as np
import pytest

from gainwood import packing
from gainwood.errors import DamagedData

MAGIC = b"GWTEST\0\0"
ARRAYS = {
    "counts": np.eye(500),
    "noise": np.random.default_rng(0).random(20_000),
    "small": np.zeros(3, np.int32),
    "more counts": np.eye(500)[::-1],
}


def packed():
    return b"".join(packing.pack(MAGIC, 2, None, ARRAYS, compress=True))


def assert_whole(data):
    _, arrays = packing.unpack(data, MAGIC, 2, type(None))
    for name, array in ARRAYS.items():
        np.testing.assert_array_equal(arrays[name], array, strict=True)
        assert arrays[name].flags.writeable  # Or numba would compile every kernel again.


def test_sparse_arrays_take_little_room_and_come_back_whole():
    assert len(packed()) < ARRAYS["noise"].nbytes + 20_000
    assert_whole(packed())


def test_no_more_is_compressed_than_may_be_expanded(monkeypatch):
    unbounded = packed()
    monkeypatch.setattr(packing, "MOST_EXPANDED_BYTES", 3_000_000)  # Each of the two takes 2,000,000.

    assert 2_000_000 < len(packed()) < 3_000_000
    assert_whole(packed())
    with pytest.raises(DamagedData, match="expand to more than 3,000,000 bytes"):
        packing.unpack(unbounded, MAGIC, 2, type(None))


@pytest.mark.parametrize("shape", [b"[500,499]", b"[500,501]", b"[500,-50]"])
def test_a_frame_of_another_size_than_its_shape_is_refused(shape):
    body = packed()[:-32].replace(b"[500,500]", shape, 1)

    with pytest.raises(DamagedData):
        packing.unpack(body + hashlib.sha256(body).digest(), MAGIC, 2, type(None))
