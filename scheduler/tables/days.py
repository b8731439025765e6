"""Days as people write them. The order of day and month is settled by the whole column, or asked for."""

import re
from contextlib import suppress
from datetime import date, timedelta

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from engine.errors import PomariumError
from scheduler.tables.errors import OpenDateOrder

ORDERS = ("dmy", "mdy", "ymd")
MONTHS = (  # how the names start in English, German, French, Spanish, Italian, Portuguese and Dutch
    *("jan|jän|ene|gen", "feb|fév|fev", "mar|mär|mrz|mrt|maa", "apr|avr|abr", "may|mai|mag|mei", "jun|juin|giu"),
    *("jul|juil|lug", "aug|aoû|ago", "sep|set", "oct|okt|ott|out", "nov", "dec|dez|déc|dic"),
)
_PART = r"(?:\d{1,4}(?:st|nd|rd|th)?|[a-zäéû]{3,10})"
_GAP = r"(?:[-/., 年月]+(?:de |of )?)"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? +)?"
_DIGITS = r"(?:19|20)\d{6}|[3-6]\d{4}"  # 20250331, or a spreadsheet's own count of days
DAY = rf"{_WEEKDAY}(?P<day>{_PART}{_GAP}{_PART}{_GAP}\d{{1,4}}|\d\d?[a-z]{{3}}\d{{4}}|{_DIGITS})[.日]?"
CLOCK = r"\d\d?(?:[:.h]\d\d?(?:[:.]\d\d?(?:[.,]\d+)?)?(?: ?[ap]\.? ?m?\.?)?| ?[ap]\.?m\.?)|\d{4}|\d{6}"
STAMP = rf"^{DAY}(?:(?:[t_ ,@]+|-| - | at )(?P<clock>{CLOCK}) ?(?P<zone>[-+a-z(][-+:a-z\d ()]*)??)?$"
SPREADSHEET_DAY_0 = date(1899, 12, 30)


def split_stamps(cells: pd.Series) -> pd.DataFrame:
    """The day, clock and zone of each cell as text, with "" for what it lacks."""
    text = pa.array(cells.str.lower().str.replace("[ \u00a0\u202f]+", " ", regex=True))
    parts = pc.extract_regex(text, STAMP)
    found = {part: pc.struct_field(parts, part).fill_null("").to_pandas().array for part in ("day", "clock", "zone")}
    return pd.DataFrame(found, index=cells.index, dtype="str")


def possible_days(days: pd.Series, order: str | None) -> dict[str, pd.Series]:
    """The column under each order that reads the most of it, and differently. A given order wins if it is one."""
    if order not in (None, *ORDERS):
        raise PomariumError(f"{order} is not an order of dates. Use --date-order dmy, mdy or ymd.")
    codes, texts = pd.factorize(days)
    read = {each: tuple(_day(text, each) for text in texts) for each in ORDERS}
    fewest = min(found.count(None) for found in read.values())
    best = [each for each in ORDERS if read[each].count(None) == fewest]
    distinct = {read[each]: each for each in ([order] if order in best else best)}
    return {each: pd.Series(np.array(found, "datetime64[s]")[codes], days.index) for found, each in distinct.items()}


def the_only(possible: dict[str, pd.Series], cells: pd.Series, name: str) -> pd.Series:
    """The one way to read the column. Where there are more, the user is asked."""
    first, *others = possible.values()
    if not others:
        return first
    at = ((first != others[0]) & (first.notna() | others[0].notna())).to_numpy().argmax()
    ways = [f"{days.iloc[at]:%d %B %Y} ({order})" for order, days in possible.items() if pd.notna(days.iloc[at])]
    problem = f"may be {' or '.join(ways)}" if len(ways) > 1 else "is not in the same order as other dates"
    raise OpenDateOrder(
        f'{name}, line {cells.index[at]}: "{cells.iloc[at]}" {problem}. '
        "Give the order with --date-order dmy, mdy or ymd, or write dates as 2025-03-31."
    )


def _day(text: str, order: str) -> date | None:
    if re.fullmatch(r"\d{5}", text):
        return SPREADSHEET_DAY_0 + timedelta(int(text))
    parts = [text[:4], text[4:6], text[6:]] if text.isdigit() else re.findall(r"\d+|[^\W\d]{3,}", text)
    if len(parts) != 3:
        return None
    if parts[0].isdigit() and len(parts[0]) == 4:
        order = "ymd"
    elif parts[0].isalpha() or parts[1].isalpha():
        order = "mdy" if parts[0].isalpha() else "dmy"
    year, month, day = (parts[order.index(letter)] for letter in "ymd")
    if len(year) not in (2, 4) or len(day) > 2:
        return None
    month = next((str(number) for number, names in enumerate(MONTHS, 1) if re.match(names, month)), month)
    with suppress(ValueError):
        found = date(int(year) + (len(year) == 2) * (2000 if int(year) < 69 else 1900), int(month), int(day))
        latest = date.today().year + 1 if len(year) == 2 else 2200  # 31/03/24 is not in 2031.
        return found if 1900 <= found.year <= latest else None
    return None
