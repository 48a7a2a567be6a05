"""Sets of a class's options as the bits of one integer, and a whole number for each option in the same form.

One operation on such an integer treats thousands of options at once, so the search needs no compiled kernel.
"""

import random
from collections.abc import Iterable, Iterator


def bit_set(flags: Iterable[bool]) -> int:
    """Return the set of the positions at which the flags are true."""
    return sum(1 << position for position, flag in enumerate(flags) if flag)


def members(options: int, rng: random.Random) -> Iterator[int]:
    """Yield the members of a set in rising order from a random point, and then those below that point."""
    first = int(rng.random() * options.bit_length())
    above = options >> first << first
    for rest in (above, options ^ above):
        while rest:
            lowest = rest & -rest
            yield lowest.bit_length() - 1
            rest ^= lowest


class Totals:
    """A whole number, at least 0, for each option. It is stored bit-sliced, and begins at 0.

    Args:
        planes: Plane k is the set of the options whose number has bit k.
    """

    __slots__ = ("_planes",)

    def __init__(self, planes: Iterable[int] = ()) -> None:
        self._planes = list(planes)

    def copy(self) -> "Totals":
        """Return a copy that later changes leave alone."""
        return Totals(self._planes)

    def add(self, options: int, amount: int) -> None:
        """Add an amount to the number of each of these options. A negative one undoes an earlier one."""
        planes, rest = self._planes, abs(amount)
        while rest and options:
            bit = rest.bit_length() - 1
            rest ^= 1 << bit
            carry = options  # In a subtraction it is the borrow.
            while carry:
                while bit >= len(planes):
                    planes.append(0)
                before = planes[bit]
                planes[bit] = after = before ^ carry
                carry &= before if amount > 0 else after
                bit += 1

    def at(self, option: int) -> int:
        """Return the number of one option."""
        wanted = 1 << option
        return sum(1 << bit for bit, plane in enumerate(self._planes) if plane & wanted)

    def least(self, options: int) -> tuple[int, int]:
        """Return the least number among some options, at least one, and the options that have it."""
        value = 0
        for plane in reversed(self._planes):
            having = options & plane
            if having == options:
                value = 2 * value + 1
            else:
                value, options = 2 * value, options ^ having
        return value, options

    def levels(self, options: int) -> Iterator[tuple[int, int]]:
        """Yield each number that occurs among some options, in rising order, with those that have it."""
        while options:
            value, level = self.least(options)
            yield value, level
            options ^= level
