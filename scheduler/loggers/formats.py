"""What sets each logger's files apart, as data. Everything else about them is read in the same way."""

import re
from dataclasses import dataclass


@dataclass(frozen=True)
class Format:
    """Patterns are searched in the rows down to the headings, with tabs between cells, and then in other sheets."""

    name: str
    mark: str = ""  # what only this format has
    logger: tuple[str, ...] = ()  # where the logger's lasting name is, best first
    upper_headings: bool = False  # the first word of each heading may be on the row above
    port_row: int = 0  # how far above the headings the ports are named
    par_inputs: str = ""  # headings that mean PAR, though they do not say so
    steady_clock: bool = False  # the logger does not move its own clock for summer time
    standard_time: bool = False  # and by custom it is set to standard time, even in summer

    def logger_name(self, text: str) -> str:
        found = (re.search(pattern, text, re.IGNORECASE | re.MULTILINE) for pattern in self.logger)
        return next((name[1].strip() for name in found if name), "")


SERIAL = r"serial (?:number|no\.?):?[\t ]*([\w-]*\d[\w-]*)"
PLAIN = Format("plain table")
FORMATS = (
    Format(
        "Campbell TOA5",
        r"^TOA5\t",
        (r"^TOA5\t[^\t]*\t[^\t]*\t([^\t\n]+)", r"^TOA5\t([^\t\n]+)"),
        steady_clock=True,
        standard_time=True,
    ),
    Format("HOBOconnect", r"^(#\t)?Date-Time \(|\tCh: ?\d+ ?- ", (SERIAL,)),
    Format(
        "HOBOware",
        r"LGR S/N|^Line#\t|^Plot Title|Time(,| -) GMT|^#\t.*GMT ?[-+]",
        (r"LGR S/N: *(\w+)", r"\([A-Z]+-[\w-]+ (\d+):", SERIAL, r"^Plot Title: *([^\t\n]+)"),
        steady_clock=True,
    ),
    Format("METER ZENTRA", r"\tPort ?\d.*\n.*\nTimestamp", (r"^([^\t\n]+)\tPort ?\d",), port_row=2),
    Format(
        "LI-COR",
        r"^DATAH\t|^Model:\tLI-",
        (SERIAL, r"^(?:SN|S/N|Console Name):\t([^\t\n]+)"),
        par_inputs=r"input ?\d",
        steady_clock=True,
    ),
    Format(
        "Davis WeatherLink",
        r"\tTemp\b.*\n(Dat[ae]|Fecha|Datum)\t\w+\t(.*\t)?(Out|E[sx]t|Au(ss|ß)en)\b",
        upper_headings=True,
    ),
    Format("Davis WeatherLink.com", r"^Date & Time\t.* - ", (r"\A(?!Date & Time)([^\t\n]+)",)),
)
NOT_READINGS = re.compile(r"raw data.*|events?|details|metadata", re.IGNORECASE)  # names of sheets
STATED_ZONE = re.compile(r"(?:^|\t)#? ?time ?zone(?::[\t ]*|\t+)([^\t\n]+)", re.IGNORECASE | re.MULTILINE)


def format_of(text: str) -> Format:
    return next((each for each in FORMATS if re.search(each.mark, text, re.IGNORECASE | re.MULTILINE)), PLAIN)


def name_from_file(name: str) -> str:
    """A file's name, less what changes from one download to the next: "Row 3 2025-06-01 10_15 (2).csv" is "Row 3"."""
    stem = re.sub(r"\.\w{3,5}$", "", re.split(r"[/\\]", name)[-1])
    dated = r"[-_ .]+(20\d\d([-_. ]?)[01]\d\2[0-3]\d|20\d\d[-_][01]\d|\d\d?[-_.]\d\d?[-_.]20\d\d)(?!\d).*"
    return " ".join(re.sub(rf"{dated}| ?\(\d+\)$| - Copy$", "", stem).split()) or "logger"
