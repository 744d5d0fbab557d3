"""One number or array of a run, and whether two of them differ by more than noise."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

DEFAULT_TOLERANCE = 1e-4
TIMES_THE_NOISE = 10  # a few runs only hint at how far a value can wander
PRINTED = "printed"  # in place of a dtype
WORDS_FROM = 2.0**52  # a printed word stands as a whole number from here on
_COARSE_TOLERANCES = {"float16": 4e-3, "bfloat16": 3e-2}  # four units in their last place
_LARGEST_COUNT = 2**17  # a larger float32 is often whole by chance

Floats = NDArray[np.float64]
Places = NDArray[np.intp]


@dataclass(frozen=True, eq=False)
class Value:
    numbers: NDArray[Any]
    dtype: str
    shape: tuple[int, ...]
    # Of printed numbers: the unit of each one's last digit, or 0 if it was printed as whole.
    units: Floats | None = None
    is_series: bool = False  # its entries are from separate lines, in their order

    @classmethod
    def of(cls, array: NDArray[Any]) -> "Value":
        return cls(array.reshape(-1), array.dtype.name, array.shape)

    @property
    def form(self) -> str:
        return f"{self.dtype}[{','.join(map(str, self.shape))}]"

    def at(self, places: Places) -> "Value":
        """Take those entries of a series. One that it is too short to have is NaN."""
        assert self.units is not None
        places = np.minimum(places, self.numbers.size)
        numbers, units = (np.append(each, np.nan)[places] for each in (self.numbers, self.units))
        return replace(self, numbers=numbers, units=units, shape=places.shape)


def _are_comparable(one: Value, other: Value) -> bool:
    return one.form == other.form and one.numbers.size == other.numbers.size


def _gaps(one: Value, other: Value) -> Floats:
    wide = np.result_type(one.numbers, other.numbers, np.float64)
    a, b = one.numbers, other.numbers
    with np.errstate(all="ignore"):
        gaps = np.abs(a.astype(wide) - b.astype(wide)).astype(np.float64)
    # 64-bit integers can differ by less than a float can hold.
    gaps = np.maximum(np.where(np.isnan(gaps), np.inf, gaps), a.dtype.kind in "iu")
    if one.dtype == PRINTED:  # no word is nearer than another
        for value in (one, other):
            gaps[(value.units == 0) & (value.numbers >= WORDS_FROM)] = WORDS_FROM
    return np.where((a == b) | (np.isnan(a) & np.isnan(b)), 0, gaps)


def _magnitudes(value: Value) -> Floats:
    wide = value.numbers.astype(np.result_type(value.numbers, np.float64))
    return np.where(np.isfinite(wide), np.abs(wide), 0).astype(np.float64)


def _sizes(value: Value, gaps: Floats) -> Floats:
    """Give the size by which each entry is judged: its own, or the floor if that is more.

    A sum that nearly cancels has the errors of its terms, so entries near zero need a floor. It is
    the lower quartile of the entries that moved, which no mask or count is among.
    """
    own = _magnitudes(value)
    moved = own[(gaps > 0) & np.isfinite(gaps)]
    if value.is_series or not moved.size:
        return own
    return np.maximum(own, np.quantile(moved, 0.25, method="lower"))


def distance(one: Value, other: Value) -> float:
    """The largest gap between two entries. Another shape, dtype, NaN or infinity is endless."""
    if not _are_comparable(one, other):
        return math.inf
    return 0.0 if one.numbers is other.numbers else float(_gaps(one, other).max(initial=0))


def _shares(one: Value, other: Value) -> Floats:
    gaps = _gaps(one, other)
    sizes = np.maximum(_sizes(one, gaps), _sizes(other, gaps))
    with np.errstate(all="ignore"):
        return np.where(gaps > 0, gaps / sizes, 0)


def share_apart(one: Value, other: Value) -> float:
    """The largest gap as a share of its entry's size."""
    return float(_shares(one, other).max(initial=0)) if _are_comparable(one, other) else math.inf


def largest(*values: Value) -> float:
    return max(float(_magnitudes(value).max(initial=0)) for value in values)


@dataclass(frozen=True, eq=False)
class Noise:
    """How far each entry may have wandered for no reason."""

    reach: Floats | float = 0.0
    is_wild: NDArray[np.bool_] | bool = False  # it may be NaN or missing, or have another form

    def at(self, places: Places) -> "Noise":
        if not isinstance(self.reach, np.ndarray):
            return self
        return Noise(self.reach[places], np.broadcast_to(self.is_wild, self.reach.shape)[places])

    def __or__(self, other: "Noise") -> "Noise":
        return Noise(np.maximum(self.reach, other.reach), self.is_wild | other.is_wild)

    def times(self, factor: float) -> "Noise":
        return Noise(self.reach * factor, self.is_wild)

    def fitting(self, value: Value) -> "Noise":
        """Adapt the noise to a value that may have another size."""
        if np.shape(self.reach) in ((), value.numbers.shape):
            return self
        return Noise(float(np.max(self.reach, initial=0)), bool(np.any(self.is_wild)))


NO_NOISE = Noise()


def _pooled(value: Value, each: NDArray[Any]) -> NDArray[Any]:
    """The most of an array's entries. In a series, the most so far and on the next line."""
    if not value.is_series:
        return np.broadcast_to(each.max(initial=0), each.shape)
    so_far = np.maximum.accumulate(each)
    return np.append(so_far[1:], so_far[-1:])


def noise_in(value: Value, repeats: Sequence[Value | None], *, by_chance: bool = False) -> Noise:
    """Work out a value's noise from how far the repeats move it.

    One entry's move counts for the others too, but never for more than it is, nor for a larger
    share of their size than of its own. A fraction that never moved is not drawn `by_chance`.
    """
    gaps = [
        _gaps(value, each) if each and _are_comparable(value, each) else np.full(1, np.inf)
        for each in repeats
    ]
    if not any(each.any() for each in gaps):
        return NO_NOISE
    moves, seen, wild = (np.zeros(value.numbers.size, kind) for kind in (float, bool, bool))
    for each in gaps:
        # One way of rounding can give a NaN, as in log(1 - p). The others then give the reach.
        moves, seen, wild = (
            np.maximum(moves, np.where(is_finite := np.isfinite(each), each, 0)),
            seen | is_finite,
            wild | ~is_finite,
        )
    sizes = _sizes(value, moves)
    with np.errstate(all="ignore"):
        lent = _pooled(value, np.where(moves > 0, moves / sizes, 0)) * sizes
    if by_chance and value.numbers.dtype.kind == "f":
        lent[(moves == 0) & (value.numbers != value.numbers.round())] = 0
    reach = np.maximum(moves, np.fmin(_pooled(value, moves), lent))
    if value.units is not None and not by_chance:
        # Print hides a move of half a digit. That is allowed for from the fourth digit on.
        reach = np.fmax(reach, np.where(1000 * value.units <= sizes, value.units / 2, 0))
    return Noise(np.where(seen, TIMES_THE_NOISE * reach, np.inf), _pooled(value, wild) > 0)


def _are_counts(value: Value) -> bool:
    if value.numbers.dtype.kind != "f" or value.dtype in _COARSE_TOLERANCES:
        return value.numbers.dtype.kind in "biu"
    return largest(value) < _LARGEST_COUNT and bool((value.numbers == value.numbers.round()).all())


def _allowed(one: Value, other: Value, gaps: Floats, tolerance: float) -> Floats | float:
    if _are_counts(one) and _are_counts(other):
        return 0.0
    share = max(tolerance, _COARSE_TOLERANCES.get(one.dtype, 0) * (tolerance >= DEFAULT_TOLERANCE))
    allowed = share * np.maximum(_sizes(one, gaps), _sizes(other, gaps))
    if one.units is None or other.units is None:
        return allowed
    # Printing may round to the next digit. That is forgiven where a digit is a small step.
    units = np.fmin(one.units, other.units)
    rounded = np.where(200 * units <= _magnitudes(one), 1.01 * units, 0)
    return np.where((one.units == 0) & (other.units == 0), 0, allowed + rounded)


def places_apart(one: Value, other: Value, tolerance: float, noise: Noise = NO_NOISE) -> Places:
    """Find the entries at which two values of one form differ."""
    if one.numbers is other.numbers or not (gaps := _gaps(one, other)).any():
        return np.zeros(0, np.intp)
    noise = noise.fitting(one)
    allowed = np.maximum(_allowed(one, other, gaps, tolerance), noise.reach)
    return np.flatnonzero((gaps > allowed) & ~(np.isinf(gaps) & noise.is_wild))


def is_apart(one: Value, other: Value, tolerance: float, noise: Noise = NO_NOISE) -> bool:
    if not _are_comparable(one, other):
        return not np.any(noise.is_wild)
    return bool(places_apart(one, other, tolerance, noise).size)


def is_like(value: Value, one: Value, rather_than: Value) -> bool:
    """Whether it is far nearer to the one. A wrong result need not be equally wrong each time."""
    if not (_are_comparable(value, one) and _are_comparable(one, rather_than)):
        return 10 * distance(value, one) < distance(value, rather_than)
    at = worst_place(one, rather_than)
    return bool(10 * _gaps(value, one)[at] < _gaps(value, rather_than)[at])


def worst_place(one: Value, other: Value, among: Places | None = None) -> int:
    """Find the entry whose gap is the largest share of its size."""
    shares = _shares(one, other)
    return int(shares.argmax() if among is None else among[shares[among].argmax()])


def contrast(one: Value, other: Value, tolerance: float, noise: Noise) -> tuple[str, str]:
    """Put both values into words, at the entry where they are furthest apart."""
    if not _are_comparable(one, other) or not one.numbers.size:
        return one.form, other.form
    apart = places_apart(one, other, tolerance, noise)
    worst, where = worst_place(one, other, apart if apart.size else None), ""
    if one.shape and one.numbers.size == math.prod(one.shape):
        where = f" at {list(map(int, np.unravel_index(worst, one.shape)))}"
    where += f" of {one.form}" if one.shape else ""
    return f"{one.numbers[worst]!s}{where}", f"{other.numbers[worst]!s}{where}"
