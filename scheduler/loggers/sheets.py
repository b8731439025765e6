"""Find the readings on a sheet: the headings, the rows under them, and the columns that say when and whose."""

import re
from collections.abc import Callable
from dataclasses import dataclass

import pandas as pd

from engine.errors import PomariumError
from scheduler.loggers.channels import LONGEST_HEADING, channel
from scheduler.loggers.formats import NOT_READINGS, PLAIN, Format, format_of
from scheduler.loggers.quantities import SCORED, SOME_TEMPERATURE
from scheduler.loggers.times import SPREADSHEET_TIME, UNIX_TIME
from scheduler.loggers.zones import zone_in
from scheduler.tables.days import CLOCK, MONTHS, split_stamps
from scheduler.tables.grid import Grid
from scheduler.tables.headings import squeezed, words

DAY_WORDS = rf"([^a-zäéû]|({'|'.join(MONTHS)})[a-zäéû]*|de|of|st|nd|rd|th)+"
TIME_WORDS = re.compile(
    r"\b((date|time|zeit|datum|fecha)[a-z]*|[a-z]*(date|time|zeit)|ts|utc|epoch|day|hour|data|h?ora|heure|tijd|"
    r"horodatage|(created|received|recorded|measured) at|日期|时间|日時|日付)\b"
)
CALENDAR = ("year", "month", "day", "hour", "minute")
SAMPLE_ROWS = 50


@dataclass(frozen=True, eq=False)
class Sheet:
    grid: Grid
    format: Format
    about: str  # the rows down to the headings, and the top of sheets that hold no readings
    headings: pd.Series  # by column number, like the next two
    under: pd.Series  # units and the like, from the rows below the headings
    ports: pd.Series
    body: pd.DataFrame
    time_columns: list[int]
    stamps: pd.Series  # the day and clock of each row, joined

    @property
    def is_certain(self) -> bool:
        """Whether it holds readings beyond doubt, though it may have an orchard table's headings too."""
        return self.format is not PLAIN or (self._is_timed and _names_a_quantity(self.headings))

    @property
    def is_likely(self) -> bool:
        return self._is_timed or _names_a_quantity(self.headings) or self.column("value") is not None

    @property
    def _is_timed(self) -> bool:
        first = self.stamps.head(SAMPLE_ROWS)
        return bool((split_stamps(first).clock.str.contains("[1-9]") | first.str.fullmatch(UNIX_TIME)).any())

    def column(self, *names: str) -> int | None:
        """The column with the first of these headings."""
        found = {squeezed(heading): at for at, heading in self.headings[::-1].items() if at not in self.time_columns}
        return next((found[squeezed(name)] for name in names if squeezed(name) in found), None)


def find_sheets(grids: list[Grid]) -> list[Sheet]:
    aside = [grid for grid in grids if len(grids) > 1 and NOT_READINGS.fullmatch(grid.sheet)]
    about = "".join(_text(_clipped(grid.head)) for grid in aside)
    found = [sheet for grid in grids if grid not in aside and (sheet := _sheet(grid, about))]
    return [sheet for sheet in found if sheet.is_certain] or found


def check_rows_fit(sheet: Sheet, name: str) -> None:
    """Refuse rows that do not lie under the headings that they would be read by."""
    at = sheet.time_columns[0]
    if sheet.format is PLAIN and len(sheet.body):
        sheet.grid.below(sheet.headings.name, name)
    own = sheet.grid.cells.loc[sheet.headings.name]
    again = sheet.body[sheet.body[at] == own[at]] if own[at] else sheet.body[:0]
    if len(changed := again[(again != own).any(axis=1)]):
        raise PomariumError(f"{name}, line {changed.index[0]}: new headings start here. Split the file at this line.")


def _sheet(grid: Grid, other_sheets: str) -> Sheet | None:
    head = _clipped(grid.head)
    dated, numeric = _each_cell(head, _dated).any(axis=1), _each_cell(head, _is_number).sum(axis=1)
    if (line := _heading_line(head, dated, numeric)) is None:
        return None
    above, headings = head.loc[: line - 1], head.loc[line]
    above = above[~above[0].str.fullmatch("-{3,}")]
    form = format_of(about := _text(head.loc[:line]) + other_sheets)
    if form.upper_headings:
        headings = (above.iloc[-1] + " " + headings).str.strip().rename(line)
    ports = (
        above.iloc[-form.port_row].str.replace(r"\D*(\d+)", r"Port \1", regex=True)
        if form.port_row
        else headings.str[:0]
    )
    after = head.loc[line + 1 :].head(3)
    wordy = ~dated[after.index] & (numeric[after.index] == 0)
    extra = after[wordy.cummin().astype(bool)]
    under = pd.Series([" ".join(extra[at]).strip("- ") for at in head], dtype="str")
    body = grid.cells.loc[line + 1 :].iloc[len(extra) :]
    time_columns, stamps = _times(headings, under, body)
    if not time_columns or (body.empty and form is PLAIN and not _names_a_quantity(headings)):
        return None
    return Sheet(grid, form, about, headings, under, ports, body, time_columns, stamps)


def _clipped(rows: pd.DataFrame) -> pd.DataFrame:
    """Some patterns take time in the square of a cell's length."""
    return rows.map(lambda cell: cell[:LONGEST_HEADING]).astype("str")


def _heading_line(head: pd.DataFrame, dated: pd.Series, numeric: pd.Series) -> int | None:
    """The fullest row that names a time; or else the one above the first dated row."""
    filled = (head != "").sum(axis=1)
    lines = head.index[~dated & (filled > 1) & (numeric < filled - 1)]
    if timed := [line for line in lines if any(_is_time(cell) for cell in head.loc[line])]:
        return max(timed, key=lambda line: (_names_a_quantity(head.loc[line]), filled[line]))
    full = head.index[dated & (filled > 1) & (numeric > 0)]
    return max((line for line in head.index[~dated] if len(full) and line < full[0]), default=None)


def _times(headings: pd.Series, under: pd.Series, body: pd.DataFrame) -> tuple[list[int], pd.Series]:
    """The columns that give the time, and each row's day and clock in one text."""
    sample = body.iloc[:: len(body) // SAMPLE_ROWS + 1]
    dated = _each_cell(sample, _dated)
    named = [at for at, heading in headings.items() if _is_time(heading) or squeezed(heading) == "t"]
    days = [
        at
        for at in body
        if _mostly(sample[at], dated[at])
        or (at in named and _mostly(sample[at], sample[at].str.fullmatch(rf"{UNIX_TIME}|{SPREADSHEET_TIME}|\d{{8}}")))
    ]
    parts = [at for part in CALENDAR for at, heading in headings.items() if squeezed(heading) == part]
    if not days and [squeezed(headings[at]) for at in parts[:4]] == list(CALENDAR[:4]):
        year, month, day, hour, *minute = (body[at] for at in parts)
        return parts, year + "-" + month + "-" + day + " " + (hour + ":" + minute[0] if minute else _clock(hour))
    if not days:
        return named[:1], body[named[0] if named else 0]
    dotted = [at for at in days if _mostly(sample[at], sample[at].str.fullmatch(r"\d\d?\.\d\d\.\d\d"))]  # or a clock
    first = min(days, key=lambda at: (at not in named, at in dotted, not zone_in(f"{headings[at]} {under[at]}")))
    clocks = [
        at
        for at in (named or list(body))
        if at != first
        and (at not in days or at in dotted)
        and _mostly(sample[at], sample[at].str.fullmatch(rf"(?i)({CLOCK}|\d{{1,3}})( ?[-+a-z][-+:a-z\d]*)?"))
        and (sample[at].str.contains(":").any() or (at in named and squeezed(headings[at]) != "day"))
    ]
    clocks.sort(key=lambda at: not sample[at].str.contains("[:.]").any())
    if not clocks or not split_stamps(sample[first]).clock.str.fullmatch("[0:]*").all():
        return [first, *(at for at in days + clocks if at != first)], body[first]
    day = body[first].str.replace(r"[ T]0?0:00(:00)?$", "", regex=True)
    return [first, clocks[0]], (day + " " + _clock(body[clocks[0]])).str.strip()


def _clock(cells: pd.Series) -> pd.Series:
    """A column of bare numbers counts hours, or else is hours and minutes run together: 930."""
    whole = cells.str.fullmatch(r"\d{1,4}")
    if whole.mean() < 0.5:
        return cells
    return cells.mask(whole, cells.str.zfill(4) if (cells[whole].str.len() > 2).any() else cells + ":00")


def _dated(cells: pd.Series) -> pd.Series:
    """Neither a bare number, which might count days, nor a name such as "North light 1" is taken for a date here."""
    return split_stamps(cells).day.str.fullmatch(DAY_WORDS) & ~cells.str.fullmatch(
        r"[-\d]*[.,]?\d*|\d+([ .,]\d{3})+([.,]\d+)?"
    ) | (cells.str.fullmatch(r"\d+-\d+-\d+"))


def _is_number(cells: pd.Series) -> pd.Series:
    return cells.str.fullmatch(r"[-+]?[\d.,]*\d([eE][-+]?\d+)?")


def _each_cell(rows: pd.DataFrame, test: Callable[[pd.Series], pd.Series]) -> pd.DataFrame:
    passed = test(pd.Series(rows.to_numpy().ravel(), dtype="str"))
    return pd.DataFrame(passed.to_numpy(bool).reshape(rows.shape), rows.index, rows.columns)


def _mostly(cells: pd.Series, fitting: pd.Series) -> bool:
    return bool(2 * fitting.sum() > (cells != "").sum())


def _is_time(heading: str) -> bool:
    return bool(TIME_WORDS.search(words(heading)))


def _names_a_quantity(headings: pd.Series) -> bool:
    return any(channel(cell, cell).quantity in (*SCORED, SOME_TEMPERATURE) for cell in headings if len(cell) < 200)


def _text(rows: pd.DataFrame) -> str:
    return "".join("\t".join(row).rstrip("\t") + "\n" for row in rows.itertuples(index=False))
