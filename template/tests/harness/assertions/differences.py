"""Showing how two frames differ, in lines that fit a terminal."""

import textwrap
from itertools import takewhile, zip_longest
from typing import Any

from prettytable import PrettyTable

from .contents import Contents, Unquoted, Values
from .pairing import are_close, unmatched

ROWS_SHOWN, LINE_WIDTH, CELL_WIDTH = 10, 100, 36
Pair = tuple[Values | None, Values | None]


def difference(
    left: Contents,
    right: Contents,
    labels: tuple[str, str] = ("actual", "expected"),
    ordered: bool = False,
    tolerance: float = 0.0,
) -> str:
    """How the two differ, or "" if they do not."""
    if left.columns != right.columns:
        return f"The columns differ.\n{_columns_table(left, right, labels)}"
    pairs: list[Pair]
    if ordered:
        pairs = [
            (a, b) for a, b in zip_longest(left.rows, right.rows) if not are_close(a, b, tolerance)
        ]
        total = len(pairs)
    else:
        only_left, only_right = unmatched(left.rows, right.rows, tolerance)
        total, pairs = max(len(only_left), len(only_right)), _pair_up(only_left, only_right)
    if not pairs:
        return ""

    pairs, names = pairs[:ROWS_SHOWN], left.names
    marks = [_differing(pair, tolerance) for pair in pairs]
    differing = sorted(set[int]().union(*marks))
    lines = [_lines(pair, marked) for pair, marked in zip(pairs, marks, strict=True)]
    identifying = _identifying(pairs, [left.rows, right.rows], differing)
    shown = _fitting(names, lines, identifying, differing)

    table = PrettyTable(header=False, align="l")
    table.add_row(["", *[_cut(names[index]) for index in shown]], divider=True)
    for both in lines:
        for label, cells in zip(labels, both, strict=True):
            if cells:
                table.add_row([label, *[cells[index] for index in shown]])
        table.add_divider()
    where = " in " + ", ".join(names[index] for index in differing) if differing else ""
    sizes = f"{labels[0]} has {len(left.rows)}, {labels[1]} has {len(right.rows)}"
    report = [textwrap.fill(f"The rows differ{where} ({sizes}).", LINE_WIDTH), str(table)]
    if total > ROWS_SHOWN:
        report += [f"... and {total - ROWS_SHOWN} more"]
    if len(shown) < len(names):
        report += [f"{len(names) - len(shown)} of {len(names)} columns are not shown."]
    return "\n".join(report)


def _columns_table(left: Contents, right: Contents, labels: tuple[str, str]) -> PrettyTable:
    table = PrettyTable(["position", *labels], align="l", max_width=CELL_WIDTH)
    for position, pair in enumerate(zip_longest(left.columns, right.columns), start=1):
        if pair[0] != pair[1]:
            table.add_row([position, *[" ".join(column or "-") for column in pair]])
    return table


def _pair_up(left: list[Values], right: list[Values]) -> list[Pair]:
    """Set each row beside the one on the other side that shares most values with it."""
    pairs: list[Pair] = []
    for row in left[:ROWS_SHOWN]:
        shared = [sum(a == b for a, b in zip(row, other, strict=True)) for other in right]
        pairs.append((row, right.pop(shared.index(max(shared))) if right else None))
    return pairs + [(None, row) for row in right]


def _differing(pair: Pair, tolerance: float) -> set[int]:
    both = zip(pair[0] or (), pair[1] or (), strict=False)
    return {index for index, (a, b) in enumerate(both) if not are_close(a, b, tolerance)}


def _lines(pair: Pair, marked: set[int]) -> list[list[str]]:
    """The cells of both rows. A long one that differs is cut around the first difference."""
    texts = [[_show(value) for value in row or ()] for row in pair]

    def cell(text: str, index: int) -> str:
        if index not in marked:
            return _cut(text)
        letters = zip(texts[0][index], texts[1][index], strict=False)
        return f">{_cut(text, len(list(takewhile(lambda two: two[0] == two[1], letters))))}<"

    return [[cell(text, index) for index, text in enumerate(row)] for row in texts]


def _identifying(pairs: list[Pair], sides: list[list[Values]], differing: list[int]) -> list[int]:
    """The first column, and the next few that tell the rows shown from the others on their side."""
    shown = [(row, side) for pair in pairs for row, side in zip(pair, sides, strict=True) if row]
    confusable = [(row, other) for row, side in shown for other in side if other != row]
    chosen: list[int] = []
    for index in range(len(shown[0][0]) if shown else 0):
        left_over = [(row, other) for row, other in confusable if row[index] == other[index]]
        if index not in differing and (not chosen or len(left_over) < len(confusable)):
            chosen, confusable = [*chosen, index], left_over
    return chosen


def _fitting(
    names: list[str], lines: list[list[list[str]]], identifying: list[int], differing: list[int]
) -> list[int]:
    """Every column if they all fit on a line, else those that matter most."""
    rows = [list(map(_cut, names)), *[cells for both in lines for cells in both if cells]]
    widths = [len(" | ") + max(map(len, cells)) for cells in zip(*rows, strict=True)]
    room = LINE_WIDTH - len("| expected |")
    shown: list[int] = []
    wanted = [*differing[:1], *identifying, *differing]
    if sum(widths) <= room or not differing:
        wanted += range(len(names))
    for index in dict.fromkeys(wanted):
        if widths[index] <= room:
            room, shown = room - widths[index], [*shown, index]
    return sorted(shown)


def _cut(text: str, around: int = 0) -> str:
    if len(text) <= CELL_WIDTH:
        return text
    start = max(0, min(around - CELL_WIDTH // 3, len(text) - CELL_WIDTH))
    end = start + CELL_WIDTH
    return f"{'…' * (start > 0)}{text[start:end]}{'…' * (end < len(text))}"


def _show(value: Any) -> str:
    if isinstance(value, tuple):
        return f"[{', '.join(map(_show, value))}]"
    is_text = isinstance(value, str) and not isinstance(value, Unquoted)
    return "NULL" if value is None else repr(value) if is_text else str(value)
