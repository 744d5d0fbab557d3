"""One number or array of a run, and whether two of them differ by more than noise."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

DEFAULT_TOLERANCE = 1e-4
# A few runs of the good side only hint at how far a value can wander. A large array hints better.
TIMES_THE_NOISE, TIMES_A_LARGE_ARRAYS_NOISE, LARGE = 30, 10, 100
_COARSE_TOLERANCES = {"float16": 4e-3, "bfloat16": 3e-2}  # four units in their last place


@dataclass(frozen=True, eq=False)
class Value:
    numbers: NDArray[Any]
    dtype: str
    shape: tuple[int, ...]
    slack: float = 0.0  # what printing it with few digits can have cost

    @classmethod
    def of(cls, array: NDArray[Any]) -> "Value":
        return cls(array.reshape(-1), array.dtype.name, array.shape)

    @property
    def form(self) -> str:
        return f"{self.dtype}[{','.join(map(str, self.shape))}]"

    @property
    def scale(self) -> float:
        """Its largest finite magnitude. Whole numbers have none, since they do not round."""
        if "float" not in self.dtype and "complex" not in self.dtype:
            return 0.0
        return float(np.abs(self.numbers[np.isfinite(self.numbers)]).max(initial=0))


def _gaps(one: Value, other: Value) -> NDArray[np.float64]:
    wide = np.result_type(one.numbers, other.numbers, np.float64)
    a, b = one.numbers, other.numbers
    with np.errstate(all="ignore"):
        gaps = np.abs(a.astype(wide) - b.astype(wide)).astype(np.float64)
    # 64-bit integers can differ by less than a float can hold.
    gaps = np.maximum(np.where(np.isnan(gaps), np.inf, gaps), a.dtype.kind in "iu")
    return np.where((a == b) | (np.isnan(a) & np.isnan(b)), 0, gaps)


def distance(one: Value, other: Value) -> float:
    """The largest gap between two entries. Another shape, dtype, NaN or infinity is endless."""
    if one.form != other.form or one.numbers.size != other.numbers.size:
        return math.inf
    return 0.0 if one.numbers is other.numbers else float(_gaps(one, other).max(initial=0))


def noise_in(value: Value, repeats: Sequence[Value], against: Value | None) -> float:
    """How far the repeats move the value, for judging its distance from `against`.

    One way of rounding can push an argument out of its domain, as in log(1 - p). That NaN says
    nothing of how far a finite result moves, so the other repeats decide.
    """
    if any(each.form != value.form for each in repeats):
        return math.inf
    gaps = [distance(value, each) for each in repeats]
    if gaps.count(math.inf) == 1 and against and distance(value, against) < math.inf:
        gaps.remove(math.inf)
    return max(gaps, default=0.0)


def is_apart(one: Value, other: Value, tolerance: float, noise: float = 0.0) -> bool:
    if not (gap := distance(one, other)):
        return False
    share = max(tolerance, _COARSE_TOLERANCES.get(one.dtype, 0) * (tolerance >= DEFAULT_TOLERANCE))
    allowed = share * max(one.scale, other.scale) + min(one.slack, other.slack)
    times = TIMES_A_LARGE_ARRAYS_NOISE if one.numbers.size > LARGE else TIMES_THE_NOISE
    return gap > max(allowed, times * noise)


def is_like(value: Value, one: Value, rather_than: Value) -> bool:
    """Whether it is far nearer to the one. A wrong result need not be equally wrong each time."""
    return 10 * distance(value, one) < distance(value, rather_than)


def worst_place(one: Value, other: Value) -> int:
    return int(_gaps(one, other).argmax())


def contrast(one: Value, other: Value) -> tuple[str, str]:
    """Each in words, where they differ most."""
    if one.form != other.form or not one.numbers.size:
        return one.form, other.form
    worst = worst_place(one, other)
    where = ""
    if one.shape and one.numbers.size == math.prod(one.shape):
        where = f" at {list(map(int, np.unravel_index(worst, one.shape)))}"
    where += f" of {one.form}" if one.shape else ""
    return f"{one.numbers[worst]!s}{where}", f"{other.numbers[worst]!s}{where}"
