"""Reading a number from text, as SQL. A bare cast would guess, and read 1.005 as 1.01."""

import re

from ..storage import sql_text

# A thousand and more to some readers, and a little over one to others.
TWO_READINGS = r"^[+-]?[1-9]\d{0,2}[.,]\d{3}$"
# What separates thousands, whichever the decimal mark is: spaces and apostrophes.
SPACERS = " \u00a0\u202f'\u2019"


def plain_number(text: str, scale: int, decimal_mark: str | None) -> str:
    """SQL for the number as in -1250.50, or NULL unless it has one reading and fits the scale."""
    unsure = "" if decimal_mark else f"WHEN {text} RLIKE {sql_text(TWO_READINGS)} THEN NULL"
    readings = [_reading(text, scale, mark) for mark in decimal_mark or ".,"]
    return f"CASE {unsure} {' '.join(readings)} END"


def _reading(text: str, scale: int, mark: str) -> str:
    other = "," if mark == "." else "."
    in_threes = rf"[1-9]\d{{0,2}}([{other}{SPACERS}])\d{{3}}(?:\1\d{{3}})*"
    in_lakhs = r"|[1-9]\d?(?:,\d\d)+,\d{3}" if mark == "." else ""
    fraction = rf"{re.escape(mark)}(?=\d)\d{{0,{scale}}}0*"
    pattern = rf"^[+-]?(?:(?:\d+|{in_threes}{in_lakhs})(?:{fraction})?|{fraction})$"
    # translate() turns the mark into a point, and drops the signs that have no counterpart.
    plain = f"translate({text}, {sql_text(mark + other + SPACERS)}, '.')"
    return f"WHEN {text} RLIKE {sql_text(pattern)} THEN {plain}"
