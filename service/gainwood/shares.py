"""A share as people read it: only 0 and 1 are 0% and 100%. `percent` in the page's format.js must agree."""


def percent(share: float, digits: int = 1) -> str:
    steps = 100 * 10**digits
    bound = "<" if share * steps < 1 else ">" if share * steps > steps - 1 else ""
    rounded = min(max(int(share * steps + 0.5), 1), steps - 1) / steps  # A half goes up, as in JavaScript.
    return f"{bound}{rounded:.{digits}%}" if 0 < share < 1 else f"{share:z.0%}"
