"""From a logger's clock to UTC."""

import re
from dataclasses import dataclass
from datetime import UTC, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from engine.errors import PomariumError
from scheduler.tables.check import zone_name

HOUR = pd.Timedelta(hours=1)
SEASONAL = {  # a zone; its standard and summer abbreviations; its standard offset in hours
    "America/St_Johns": ("NST", "NDT", -3.5),
    "America/Halifax": ("AST", "ADT", -4),
    "America/New_York": ("EST", "EDT", -5),
    "America/Chicago": ("CST", "CDT", -6),
    "America/Denver": ("MST", "MDT", -7),
    "America/Los_Angeles": ("PST", "PDT", -8),
    "America/Anchorage": ("AKST", "AKDT", -9),
    "America/Santiago": ("CLT", "CLST", -4),
    "Europe/London": ("GMT", "BST", 0),
    "Europe/Lisbon": ("WET", "WEST", 0),
    "Europe/Berlin": ("CET", "CEST", 1),
    "Europe/Vienna": ("MEZ", "MESZ", 1),
    "Europe/Athens": ("EET", "EEST", 2),
    "Australia/Adelaide": ("ACST", "ACDT", 9.5),
    "Australia/Sydney": ("AEST", "AEDT", 10),
    "Pacific/Auckland": ("NZST", "NZDT", 12),
}
OFFSETS_H = {"UTC": 0, "Z": 0, "HST": -10, "BRT": -3, "ART": -3, "SAST": 2, "EAT": 3, "AWST": 8, "JST": 9, "KST": 9} | {
    name: hours + summer for *names, hours in SEASONAL.values() for summer, name in enumerate(names)
}
OFFSET = r"(?:GMT|UTC|^|\() ?([-+−]) ?(\d\d?):?(\d\d)?(?![\d.])"


class NeedsTimezone(PomariumError):
    """The file does not say which zone its clock kept. The block where its `sensors` hang may."""

    def __init__(self, message: str, sensors: list[str] | None = None) -> None:
        super().__init__(message)
        self.sensors = sensors or []


@dataclass(frozen=True)
class UsualZone:
    """What a file that states no zone falls back on."""

    name: str | None = None
    of_block: bool = False  # It says where the logger is, and nobody has said how its clock was set.


def zone_in(text: str, given: tzinfo | None = None) -> tzinfo | None:
    """The zone that a heading or cell states: GMT-05:00, Europe/Rome, PST, or PST/PDT for a clock that changes."""
    if name := next(filter(None, map(zone_name, re.findall(r"[A-Za-z]+/[\w/+-]+", text))), None):
        return ZoneInfo(name)
    if found := re.search(OFFSET, text.upper()):
        offset = timedelta(hours=int(found[2]), minutes=int(found[3] or 0))
        return timezone(offset if found[1] == "+" else -offset) if offset <= timedelta(hours=14) else None
    if re.search(r"(GMT|UTC)\W*0?[1-9]", text.upper()):  # an offset that has lost its sign
        return None
    names = {word for word in re.findall(r"[A-Z]+", text.upper()) if word in OFFSETS_H}
    if len(names) != 1:
        return next((ZoneInfo(zone) for zone, (*both, _) in SEASONAL.items() if names == set(both)), None)
    if given and (winter := pd.Timestamp("2025-01-15", tz=given)).tzname() in names:
        return timezone(winter.utcoffset())  # CST is also China's.
    return timezone(timedelta(hours=OFFSETS_H[names.pop()]))


def given_zone(text: str | None) -> tzinfo | None:
    if not text:
        return None
    if zone := ZoneInfo(name) if (name := zone_name(text.strip())) else zone_in(text.strip()):
        return zone
    raise PomariumError(f"{text} is not a time zone. Give --timezone a name such as Europe/Rome, or an offset: -05:00.")


def to_utc(wall: pd.Series, series: pd.Series, zone: tzinfo, steady_clock: bool) -> tuple[pd.Series, list[str]]:
    """UTC for times in the file's order, and notes. `series` tells whose row each is, where sensors share a file."""
    summer, winter = (
        wall.dt.tz_localize(zone, ambiguous=np.full(len(wall), first), nonexistent="NaT").dt.tz_convert(None)
        for first in (True, False)
    )
    early, late = np.minimum(summer, winter), np.maximum(summer, winter)
    skipped, twice = early.isna() & wall.notna(), late > early
    second = _second_pass(wall[twice], series[twice], backwards=np.sign(wall.diff() / HOUR).sum() < 0)
    ran_through = (wall[skipped] + HOUR).isin(wall).any()
    unrepeated = twice.any() and not second.any() and wall.min() < wall[twice].min() and wall.max() > wall[twice].max()
    if ran_through or (unrepeated and steady_clock):
        standard = timezone((wall - late).min().to_pytimedelta())
        note = f"The logger's clock did not change with summer time, so it is read as {standard} throughout."
        return wall.dt.tz_localize(standard).dt.tz_convert(UTC).dt.tz_localize(None), [note]
    utc = early.mask(second.reindex(wall.index, fill_value=False), late)
    if skipped.any():  # Some loggers stamp the end of an interval just before they move their clock on.
        before = (wall[skipped] - 2 * HOUR).dt.tz_localize(zone, nonexistent="shift_forward").dt.tz_convert(None)
        utc = utc.fillna(before + 2 * HOUR)
    doubt = "No hour repeats where summer time ends. If the logger kept one offset, give it, as in --timezone -05:00."
    return utc, [doubt] if unrepeated else []


def standard_time(zone: tzinfo, year: int) -> timezone | None:
    """None if the zone has no summer time."""
    offsets = {pd.Timestamp(year, month, 15).tz_localize(zone).utcoffset() for month in (1, 7)}
    return timezone(min(offsets)) if len(offsets) > 1 else None


def shows_summer_time(wall: pd.Series, series: pd.Series, zone: tzinfo) -> bool:
    """Whether the rows skip or repeat an hour just where the zone does, and so keep their pace in UTC."""
    steps, by_clock = to_utc(wall, series, zone, steady_clock=True)[0].diff(), wall.diff()
    return bool(((steps != by_clock) & (steps == by_clock.median())).any())


def _second_pass(wall: pd.Series, series: pd.Series, backwards: bool) -> pd.Series:
    """In the hour that comes twice, the rows from where the clock steps back."""
    rows = pd.DataFrame({"wall": wall, "series": series, "year": wall.dt.year}).iloc[:: -1 if backwards else 1]
    rows["back"] = rows.groupby(["series", "year"]).wall.diff() < 0 * HOUR
    return rows.groupby(["series", "year"]).back.cummax() | rows.duplicated(["series", "wall"])
