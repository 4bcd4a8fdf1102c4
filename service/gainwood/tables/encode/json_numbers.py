"""A JSON number's bytes to the nearest float. One that cannot be proved to round so is left to the JSON decoder."""

from typing import Any

import numpy as np

from gainwood.kernels import Bytes, inline_kernel, signed, step_kernel, unsigned

_MINUS, _PLUS, _POINT, _ZERO, _E, _LOWER_CASE = b"-+.0e "
_EXACT_POWERS = np.array([float(10**power) for power in range(23)])
_EXACT_INTEGERS, _ROOM_FOR_A_DIGIT = np.uint64(2**53), np.uint64(10**18)
_TEN, _TWO, _HALF, _LOW_HALF = np.uint64(10), np.uint64(2), np.uint64(32), np.uint64(2**32 - 1)
_MOST_POWER = 250  # No step overflows or underflows within it.


def _in_binary(power: int) -> tuple[int, float]:
    """The first 64 bits of 10 ** power, and the value of the place before them."""
    numerator, denominator = 10 ** max(power, 0), 10 ** max(-power, 0)
    long = (numerator << 1024) // denominator
    return long >> long.bit_length() - 64, 2.0 ** (long.bit_length() - 1024)


_POWERS = [_in_binary(power) for power in range(-_MOST_POWER, _MOST_POWER + 1)]
_POWER_BITS, _POWER_SCALES = np.array([bits for bits, _ in _POWERS], np.uint64), np.array([by for _, by in _POWERS])


@inline_kernel
def number_at(text: Bytes, at: int) -> tuple[float, int]:
    """The number that starts here in valid JSON, or NaN if it is left, and where it ends."""
    is_negative = text[unsigned(at)] == _MINUS
    at += signed(is_negative)
    digits, point, is_long = np.uint64(0), signed(0), False
    while True:
        digit = signed(text[unsigned(at)]) - _ZERO
        if 0 <= digit <= 9:
            if digits < _ROOM_FOR_A_DIGIT:
                digits = digits * _TEN + np.uint64(digit)
            else:
                is_long = True
        elif digit == _POINT - _ZERO:
            point = at + 1
        else:
            break
        at += 1
    power = point - at if point else 0
    if text[unsigned(at)] | _LOWER_CASE == _E:
        sign, exponent = text[unsigned(at + 1)], signed(0)
        at += 1 + signed(sign == _MINUS) + signed(sign == _PLUS)
        while _ZERO <= text[unsigned(at)] <= _ZERO + 9:
            exponent = min(exponent * 10 + signed(text[unsigned(at)]) - _ZERO, 2**40)
            at += 1
        power += -exponent if sign == _MINUS else exponent
    if is_long or abs(power) > _MOST_POWER:
        number = np.nan
    elif digits <= _EXACT_INTEGERS and -len(_EXACT_POWERS) < power <= 0:  # Of exact floats, so it rounds only once.
        number = float(signed(digits)) / _EXACT_POWERS[unsigned(-power)]
    else:
        number = _nearest(digits, power)
    return number * (1 - 2 * signed(is_negative)), at


@step_kernel
def _nearest(digits: Any, power: int) -> float:
    """As in Lemire's "Number parsing at a gigabyte per second", but with only the first 64 bits of the product."""
    if not digits:
        return 0.0
    bits, scale = _POWER_BITS[unsigned(power + _MOST_POWER)], _POWER_SCALES[unsigned(power + _MOST_POWER)]
    for step in range(6):
        shift = 32 >> step
        has_room = not digits >> np.uint64(64 - shift)
        digits <<= np.uint64(shift * has_room)
        scale *= 1 / (1 << shift) if has_room else 1.0
    high, low = digits >> _HALF, digits & _LOW_HALF
    middle = high * (bits & _LOW_HALF) + (low * (bits & _LOW_HALF) >> _HALF)
    carry = (middle & _LOW_HALF) + low * (bits >> _HALF)
    product = high * (bits >> _HALF) + (middle >> _HALF) + (carry >> _HALF)
    # Both `bits` and the product were cut short, so the truth is less than 2 above it.
    return float(product) * scale if float(product) == float(product + _TWO) else np.nan
