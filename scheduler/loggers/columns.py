"""A sheet's cells as channels of numbers, whether it has a column for each quantity or a row for each value."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from engine.arrays import Floats, Ints
from engine.errors import PomariumError
from scheduler.loggers.channels import IGNORE, LONGEST_SENSOR, MAX_VARIABLES, Channel, channel, settle
from scheduler.loggers.formats import PLAIN, name_from_file
from scheduler.loggers.quantities import PAR, SCORED, unit_in
from scheduler.loggers.sheets import Sheet
from scheduler.tables.check import tidy_names
from scheduler.tables.errors import refuse_first
from scheduler.tables.headings import numbered, words
from scheduler.tables.numbers import NO_VALUE, decimal_mark, read_numbers
from scheduler.words import one_line

SENSOR_HEADINGS = (
    *("sensor", "sensor name", "sensor id", "device", "device name", "device id", "dev eui", "logger", "logger id"),
    *("probe", "node", "station", "station id", "serial", "serial number", "plot", "site", "location", "tree"),
)
QUANTITY_HEADINGS = ("quantity", "variable", "measurement", "parameter", "metric", "field", "channel", "type")
BOOKKEEPING = re.compile(  # columns of numbers that are no readings, and HOBO's events
    r"|id|n|no|index|line|row|record( number)?|chk|datah|(nano)?seconds|utc offset|block|tree|lat|lon|latitude|"
    r"longitude|year|month|day|hour|minute|doy|.*(coupler|host connect|end of file|stopped|started|"
    r"button|bad battery).*"
)
MARKED_MISSING = rf"{NO_VALUE}|[-+]?inf(inity)?|#.*|err(or)?.*|\*+"
TOO_LONG = f"is past the limit of {LONGEST_SENSOR} characters for a sensor's name. Shorten it."
NUMBER_WITH_UNIT = r"^([-+]?[\d.,]*\d) ?([%°ºµμA-Za-df-z]\D*[23]?\D*)$"


@dataclass(frozen=True, eq=False)
class Cells:
    channel: Channel
    rows: Ints  # places in the sheet's body
    text: pd.Series


def logger_names(sheet: Sheet, name: str, several_sheets: bool) -> tuple[pd.Series, int | None]:
    """Whose row each is, and the column that says so if there is one."""
    if sheet.format is PLAIN:
        at = sheet.column(*SENSOR_HEADINGS)
        if at is not None or (at := _column_of_names(sheet)) is not None:
            cells = sheet.body[at].rename(sheet.headings[at])
            refuse_first(cells.str.len() > LONGEST_SENSOR, cells, name, TOO_LONG)
            codes, names = pd.factorize(cells)
            return pd.Series(tidy_names(pd.Series(names)).array.take(codes), sheet.body.index), at
    logger = sheet.format.logger_name(sheet.about)
    logger = logger or f"{name_from_file(name)} {sheet.grid.sheet if several_sheets else ''}".strip()
    return pd.Series(one_line(logger)[:LONGEST_SENSOR], sheet.body.index, "str"), None


def _column_of_names(sheet: Sheet) -> int | None:
    """Where times repeat, a column of words that tells their rows apart names the sensors, whatever its heading."""
    variable = long_columns(sheet)[0]
    known = [sheet.stamps] if variable is None else [sheet.stamps, sheet.body[variable]]
    if not _repeated_share(known) > 0.3:
        return None
    for at, cells in sheet.body.drop(columns=[*sheet.time_columns, variable], errors="ignore").items():
        is_name = cells.str.contains(r"^[^\d+.-]").all() or re.search(r"\bid\b", words(sheet.headings[at]))
        if is_name and cells.nunique() <= len(cells) / 2 and _repeated_share([*known, cells]) < 0.05:
            return at
    return None


def _repeated_share(columns: list[pd.Series]) -> float:
    return pd.concat(columns, axis=1, ignore_index=True).duplicated().mean()


def long_columns(sheet: Sheet) -> tuple[int | None, int | None]:
    """The columns of quantities and of values, in a sheet with a row for each value."""
    variable, value = sheet.column(*QUANTITY_HEADINGS), sheet.column("value", "reading")
    return (None, None) if variable is None or value is None else (variable, value)


def find_cells(
    sheet: Sheet, loggers: pd.Series, sensor_column: int | None, mapping: Mapping[str, str], name: str
) -> list[Cells]:
    variable, value = long_columns(sheet)
    if variable is not None and value is not None:
        return list(_long(sheet, loggers, variable, value, mapping, name))
    channels = []
    for (at, heading), key in zip(sheet.headings.items(), numbered(sheet.headings), strict=True):
        found = channel(heading, key, at, sheet.under[at], sheet.ports[at])
        if sheet.format.par_inputs and re.fullmatch(sheet.format.par_inputs, heading, re.IGNORECASE) and not found.unit:
            found = replace(found, quantity=PAR, label=heading.upper(), note=f'"{key}" is read as PAR, in µmol/m²/s.')
        if at not in (*sheet.time_columns, sensor_column) and not BOOKKEEPING.fullmatch(words(heading)):
            channels.append(found)
    every = np.arange(len(sheet.body))
    return [Cells(each, every, sheet.body[each.index].rename(each.key)) for each in settle(channels, mapping)]


def _long(
    sheet: Sheet, loggers: pd.Series, variable: int, value: int, mapping: Mapping[str, str], name: str
) -> Iterator[Cells]:
    """Sensors that report the same quantities are settled together, as one wide sheet's would be."""
    unit = sheet.column("unit", "units")
    given = {"key": sheet.body[variable], "unit": "" if unit is None else sheet.body[unit], "logger": loggers}
    rows = pd.DataFrame(given).astype("category")  # They are grouped three times.
    variables = rows.groupby(["key", "unit"], sort=False).ngroup()
    problem = f"is past the limit of {MAX_VARIABLES:,} quantities. Check that this column names quantities."
    refuse_first(variables >= MAX_VARIABLES, rows.key.rename(sheet.headings[variable]), name, problem)
    reported: dict[str, set[str]] = {}
    for key, _, logger in rows.drop_duplicates().itertuples(index=False):
        reported.setdefault(logger, set()).add(key)
    sets = list(dict.fromkeys(tuple(sorted(keys - {""})) for keys in reported.values()))
    place = {keys: at for at, keys in enumerate(sets)}
    rows["set"] = rows.logger.map(
        {logger: place[tuple(sorted(keys - {""}))] for logger, keys in reported.items()}
    ).astype(int)
    groups = rows.groupby(["set", "key", "unit"]).indices
    if len(groups) > MAX_VARIABLES:
        raise PomariumError(f"{name}: its mix of sensors {problem}")
    units = {(at, key): unit for at, key, unit in groups}
    settled = [
        dict(zip(keys, settle([channel(key, key, value, units[at, key]) for key in keys], mapping), strict=True))
        for at, keys in enumerate(sets)
    ]
    for (at, key, unit), places in groups.items():
        if key and key != sheet.headings[variable]:
            own = replace(settled[at][key], unit=channel(key, key, value, unit).unit)
            chosen = own if unit != units[at, key] else settled[at][key]
            yield Cells(chosen, places, sheet.body[value].iloc[places].rename(key))


def file_mark(found: list[Cells]) -> str | None:
    return decimal_mark(each.text.head(500) for each in found)


def read_values(cells: Cells, mark: str | None, name: str) -> tuple[Channel, Floats, int, list[int]] | None:
    """The channel, its numbers, how many were marked missing, and the lines that could not be read.

    None for a column of words, such as a wind's direction.
    """
    found, text = cells.channel, cells.text
    if found.quantity == IGNORE:
        return None
    values = read_numbers(text, name, mark or (None if found.quantity in SCORED else "."), bare_point=True)
    odd = text[values.isna() & (text != "")].str.normalize("NFKC")
    marked = odd.str.fullmatch(MARKED_MISSING)
    if len(odd := odd[~marked]):
        units = odd[odd.str.len() < 50].str.extract(NUMBER_WITH_UNIT)[1].dropna()
        stated = units.map({each: unit_in(each) or unit_in(f"°{each}") for each in units.unique()})
        found = replace(found, unit=found.unit or next(iter(stated), ""))
        bare = odd.mask(
            odd.index.isin(stated.index[stated == found.unit]), odd.str.replace(NUMBER_WITH_UNIT, r"\1", regex=True)
        )
        values = values.fillna(read_numbers(bare, name, mark, bare_point=True))
    unread = odd[values[odd.index].isna()]
    if len(unread) > values.notna().sum():
        if found.quantity not in SCORED:
            return None
        refuse_first(unread != "", unread, name, "is not a number. Correct the column, or remove it.")
    return found, values.to_numpy(), int(marked.sum()), list(unread.index)
