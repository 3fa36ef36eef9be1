"""Reading dates and times from text, as SQL. A bare cast would guess, and read 10:15 as today."""

import re

from ..storage import sql_text

MONTHS = "January February March April May June July August September October November December"
SHORT_MONTHS = [name[:3] for name in MONTHS.upper().split()]
MONTH_NAME = f"({'|'.join([*MONTHS.upper().split(), *SHORT_MONTHS, 'SEPT'])})"
SMALL, LARGE, YEAR = r"(0?[1-9]|1[0-2])", r"(1[3-9]|[23]\d)", r"(\d{4})"
# The forms that have one reading, each with the order of its year, month and day.
FORMS = {
    rf"{YEAR}[-/.](\d\d?)[-/.](\d\d?)": "ymd",
    rf"(\d\d?)[-/. ]+{MONTH_NAME}[-/., ]+{YEAR}": "dmy",
    rf"{MONTH_NAME}[. ]+(\d\d?)[, ]+{YEAR}": "mdy",
    rf"{LARGE}[-/.]{SMALL}[-/.]{YEAR}": "dmy",
    rf"{SMALL}[-/.]{LARGE}[-/.]{YEAR}": "mdy",
    rf"0?([1-9]|1[0-2])[-/.]0?(\1)[-/.]{YEAR}": "dmy",
}
TWO_READINGS = rf"^({SMALL}[-/.]{SMALL}[-/.]\d{{4}}|\d\d?[-/.]\d\d?[-/.]\d\d)\b"
TIME = (
    r"(?:T|,? +)(\d\d?):(\d\d)(?::(\d\d(?:\.\d{1,6})?)(?:(?<=\.\d{6})0+)?)?"
    r" ?([AP]M)? ?(Z|UTC|[+-]\d\d(?::?\d\d)?)?"
)
FORMAT_PARTS = {"yyyy": YEAR, "yy": r"(\d\d)", "MMMM": MONTH_NAME, "MMM": MONTH_NAME}
# The changes of the clocks that zones make, in seconds.
CLOCK_CHANGES = (1800, 3600, 7200)


def forms_of(format: str | None) -> dict[str, str]:
    """For a format such as dd/MM/yyyy. A time may follow any date, so it need not be declared."""
    if format is None:
        return FORMS
    date = re.sub(r"('T'|,? +)[Hh]+:mm.*", "", format)
    parts = re.findall(r"y+|M+|d+|.", date)
    order = "".join(part[0].lower() for part in parts if part.isalpha())
    is_known = all(re.fullmatch(r"yy|yyyy|M{1,4}|dd?|\W", part) for part in parts)
    if sorted(order) != list("dmy") or not is_known:
        raise ValueError(f"format is {format!r}. Expected a day, month and year, as in dd/MM/yyyy.")
    digits = r"(\d\d)" if date.isalpha() else r"(\d\d?)"
    pieces = [FORMAT_PARTS.get(p, digits) if p.isalpha() else re.escape(p) for p in parts]
    return {"".join(pieces): order}


def split_time(text: str) -> str:
    """SQL for [date, hour, minute, second, AM or PM, offset], with '' for what is not there."""
    whole = sql_text(f"^(.*?)(?:{TIME})?$")
    parts = sql_text("$1|$2|$3|$4|$5|$6")
    return f"split(regexp_replace(upper(translate({text}, '|', '?')), {whole}, {parts}), '[|]')"


def iso_parts(parts: str, forms: dict[str, str]) -> str:
    """SQL for the `day`, `clock` and `offset` of what `split_time` gives, in ISO 8601's order."""
    day, hour, minute, second, half, offset = (f"get({parts}, {index})" for index in range(6))
    from_noon = f"try_cast({hour} AS int) % 12 + if({half} = 'PM', 12, 0)"
    hour_of_day = f"""CASE WHEN {half} = '' THEN {hour}
        WHEN try_cast({hour} AS int) BETWEEN 1 AND 12 THEN string({from_noon}) END"""
    clock = f"concat({hour_of_day}, ':', {minute}, ':', if({second} = '', '00', {second}))"
    days = " ".join(_day(day, form, order) for form, order in forms.items())
    return f"""named_struct('day', CASE {days} END,
        'clock', if({hour} = '', '00:00:00', {clock}), 'offset', {offset})"""


def _day(text: str, form: str, order: str) -> str:
    pattern = sql_text(f"^{form}$")
    year, month, day = (f"regexp_extract({text}, {pattern}, {order.index(p) + 1})" for p in "ymd")
    if MONTH_NAME in form:
        month = f"find_in_set(left({month}, 3), '{','.join(SHORT_MONTHS)}')"
    return f"WHEN {text} RLIKE {pattern} THEN concat_ws('-', lpad({year}, 4, '20'), {month}, {day})"


def instant(iso: str, zone: str) -> str:
    """SQL for the instant, or NULL if the zone skips or repeats a time that has no offset."""

    def read_in(place: str) -> str:
        return f"try_cast(concat({iso}.day, ' ', {iso}.clock, ' ', {place}) AS timestamp)"

    local = read_in(sql_text(zone))
    if zone != "UTC":

        def shows_that_time(seconds_later: int) -> str:
            later = f"{local} + INTERVAL {seconds_later} SECONDS"
            return f"from_utc_timestamp({later}, {sql_text(zone)}) = {read_in(sql_text('Z'))}"

        is_repeated = " OR ".join(map(shows_that_time, CLOCK_CHANGES))
        local = f"if({shows_that_time(0)} AND NOT ({is_repeated}), {local}, NULL)"
    return f"if({iso}.offset = '', {local}, {read_in(f'{iso}.offset')})"
