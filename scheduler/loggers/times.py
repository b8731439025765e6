"""The moment of each row, as its logger wrote it."""

import re
from datetime import tzinfo

import numpy as np
import pandas as pd

from scheduler.loggers.zones import zone_in
from scheduler.tables.days import SPREADSHEET_DAY_0, possible_days, split_stamps, the_only

UNIX_TIME = r"[12][0-9]{9}(\.[0-9]+|[0-9]{3})?"  # seconds or milliseconds
SPREADSHEET_TIME = r"[3-6][0-9]{4}([.,][0-9]+)?"  # days, as a cell shows them once its format is lost


def read_times(cells: pd.Series, name: str, day_order: str | None, given: tzinfo | None) -> pd.DataFrame:
    """Columns: wall (NaT where a cell is not a time), and offset from UTC (NaT where the cell gives none)."""
    codes, distinct = pd.factorize(cells)
    stamps = pd.Series(distinct, cells.index[np.unique(codes, return_index=True)[1]])
    if stamps.str.fullmatch(UNIX_TIME).mean() > 0.5:
        seconds = pd.to_numeric(stamps.where(stamps.str.fullmatch(UNIX_TIME)).str[:10])
        found = pd.DataFrame({"wall": pd.to_datetime(seconds, unit="s"), "offset_s": 0.0})
    elif stamps.str.fullmatch(SPREADSHEET_TIME).mean() > 0.5 and stamps.str.contains("[.,]").any():
        days = pd.to_numeric(stamps.where(stamps.str.fullmatch(SPREADSHEET_TIME)).str.replace(",", "."))
        wall = pd.Timestamp(SPREADSHEET_DAY_0) + pd.to_timedelta((days * 86400).round(), unit="s")
        found = pd.DataFrame({"wall": wall, "offset_s": np.nan})
    else:
        found = _written(stamps, name, day_order, given)
    found = found.assign(offset=pd.to_timedelta(found.offset_s, unit="s")).iloc[codes].set_axis(cells.index)
    wall = _with_midnights(found.wall, found.bare_day) if "bare_day" in found else found.wall
    return pd.DataFrame({"wall": wall.astype("datetime64[s]"), "offset": found.offset})


def offsets_s(zones: pd.Series, given: tzinfo | None) -> pd.Series:
    """NaN where the text is no fixed offset."""
    stated = {text: zone_in(text, given) for text in zones.unique()}
    offsets = {text: zone.utcoffset(None) for text, zone in stated.items() if zone}
    return zones.map({text: each.total_seconds() for text, each in offsets.items() if each is not None}).astype(float)


def _written(stamps: pd.Series, name: str, order: str | None, given: tzinfo | None) -> pd.DataFrame:
    parts = split_stamps(stamps)
    codes, clocks = pd.factorize(parts.clock.str.replace(r"([:.]\d\d[:.]\d\d)[.,]\d+", r"\1", regex=True))
    offset = offsets_s(parts.zone, given)
    seconds = pd.Series(np.array([_seconds(clock) for clock in clocks], float)[codes], stamps.index)
    clock = pd.to_timedelta(seconds.where((parts.zone == "") | offset.notna()), unit="s")
    possible = possible_days(parts.day, order)
    if len(possible) > 1:
        runs = {each: _midnights_crossed(days + clock) for each, days in possible.items()}
        possible = {each: days for each, days in possible.items() if runs[each] == max(runs.values())}
    days = the_only(possible, stamps, name)
    return pd.DataFrame({"wall": days + clock, "offset_s": offset, "bare_day": days.where(parts.clock == "")})


def _with_midnights(wall: pd.Series, bare_day: pd.Series) -> pd.Series:
    """Some programs write midnight as a bare date. It is believed only where the rows beside it lead there."""
    if bare_day.isna().all():
        return wall
    steps = wall.diff().abs()
    step = steps[steps > pd.Timedelta(0)].median()
    return wall.fillna(
        bare_day.where(((bare_day - wall.ffill()).abs() == step) | ((bare_day - wall.bfill()).abs() == step))
    )


def _midnights_crossed(wall: pd.Series) -> int:
    """How often the rows run on into the next day at their usual pace. In the wrong order they leap a month."""
    times = wall.dropna().sort_values()
    steps, new_day = times.diff(), times.dt.normalize().diff() > pd.Timedelta(0)
    usual = steps[~new_day].median()
    return 0 if pd.isna(usual) else int((steps[new_day] <= min(3 * usual, pd.Timedelta(hours=23))).sum())


def _seconds(clock: str) -> float:
    """Since midnight; NaN if there is no such time."""
    digits = re.findall(r"\d\d" if clock.isdigit() else r"\d+", clock)
    if not digits:
        return np.nan
    hour, minute, second = map(int, [*digits, 0, 0][:3])
    if "a" in clock or "p" in clock:
        if hour > 12 and "a" in clock:
            return np.nan
        hour = hour % 12 + 12 * ("p" in clock)
    seconds = 3600 * hour + 60 * minute + second
    return seconds if minute < 60 and second <= 60 and seconds <= 86400 else np.nan
