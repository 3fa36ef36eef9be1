"""Which rows of two frames have no equal on the other side."""

from collections import Counter, deque
from itertools import chain
from typing import Any

from .contents import Values, sort_key


def are_close(a: Any, b: Any, tolerance: float) -> bool:
    if isinstance(a, tuple) and isinstance(b, tuple):
        pairs = zip(a, b, strict=False)
        return len(a) == len(b) and all(are_close(x, y, tolerance) for x, y in pairs)
    both_floats = isinstance(a, float) and isinstance(b, float)
    return a is b or a == b or (both_floats and abs(a - b) <= tolerance)


def unmatched(
    left: list[Values], right: list[Values], tolerance: float
) -> tuple[list[Values], list[Values]]:
    """What is left of each side once as many rows as possible have a partner."""
    if not tolerance:
        ours, theirs = Counter(left), Counter(right)
        return list((ours - theirs).elements()), list((theirs - ours).elements())
    seats = Seats(right, tolerance)
    without_a_seat = [row for row in sorted(left, key=sort_key) if not seats.seat(row)]
    return without_a_seat, [seats.rows[index] for index in seats.free]


class Seats:
    """Each row on the right is a seat for one row on the left that is close to it.

    Taking the first free seat is not enough. Within 0.1, with the seats 1.05 and 1.2: if 1.12 has
    taken 1.05, then 1.0 finds no seat until 1.12 moves on to 1.2.
    """

    def __init__(self, rows: list[Values], tolerance: float) -> None:
        self.rows, self.tolerance = sorted(rows, key=sort_key), tolerance
        self.free = dict.fromkeys(range(len(rows)))  # A set that keeps its order.
        self.seated: dict[int, Values] = {}

    def seat(self, row: Values) -> bool:
        moves = self._moves_that_seat(row)
        for index, mover in moves:
            self.free.pop(index, None)
            self.seated[index] = mover
        return bool(moves)

    def _moves_that_seat(self, row: Values) -> list[tuple[int, Values]]:
        """Each move displaces the row that makes the next one, and the last ends on a free seat."""
        waiting: deque[tuple[Values, list[tuple[int, Values]]]] = deque([(row, [])])
        tried = set()
        while waiting:
            mover, moves = waiting.popleft()
            for index in chain(self.free, self.seated):
                if index not in tried and are_close(mover, self.rows[index], self.tolerance):
                    if index in self.free:
                        return [*moves, (index, mover)]
                    tried.add(index)
                    waiting.append((self.seated[index], [*moves, (index, mover)]))
        return []
