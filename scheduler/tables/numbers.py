"""Numbers as people write them."""

from collections.abc import Iterable

import pandas as pd

from scheduler.tables.errors import refuse_first

NO_VALUE = r"(?i)|-+|[–—?.]|n/?a|#n/a|n\.a\.|nan|null|none"
PLAIN = r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]{1,3})?"
EITHER = r"[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}"  # 1,234 is a thousand to some and one to others.
WRITTEN_WITH = {
    ".": rf"{PLAIN}|[-+]?[1-9][0-9]{{0,2}}([, '’][0-9]{{3}})+(\.[0-9]*)?",
    ",": r"[-+]?([0-9]+,?[0-9]*|,[0-9]+)([eE][-+]?[0-9]{1,3})?|[-+]?[1-9][0-9]{0,2}([. '’][0-9]{3})+(,[0-9]*)?",
}


def decimal_mark(columns: Iterable[pd.Series]) -> str | None:
    """The mark that these columns show beyond doubt, if they show just one."""
    marks = set()
    for cells in columns:
        point, comma = (cells.str.fullmatch(pattern) for pattern in WRITTEN_WITH.values())
        marks |= {mark for mark, only in ((".", point & ~comma), (",", comma & ~point)) if only.any()}
    return marks.pop() if len(marks) == 1 else None


def read_numbers(cells: pd.Series, name: str, mark: str | None, bare_point: bool, whole: bool = False) -> pd.Series:
    """Floats, and NaN where a cell is not a number.

    A value such as 1,234 follows the rest of its column, or else `mark`, which the file's other columns show.
    Failing both, 1.234 is a decimal if `bare_point`, 1,234 is a thousand if `whole`, and anything else is refused.
    """
    if bare_point and mark != "," and cells.str.fullmatch(r"(-?[0-9]{1,15}(\.[0-9]+)?)?").all():  # most files
        return cells.where(cells != "").astype("float64[pyarrow]").astype("float64")
    cells = cells.str.replace("[\u00a0\u202f\u2009]", " ", regex=True).str.replace("−", "-")
    point, comma = (cells.str.fullmatch(pattern) for pattern in WRITTEN_WITH.values())
    if (either := cells.str.fullmatch(EITHER)).any():
        if cells[either].str.contains(",").all() and cells.str.fullmatch("[1-9][0-9]{2}").any():
            mark = "."  # 1,046 beside 955 is a thousand, whatever other columns do.
        if not (mark := decimal_mark([cells]) or mark):
            is_open = either & cells.str.contains(",").map({True: not whole, False: not bare_point})
            refuse_first(is_open, cells, name, "may be a decimal or thousands. Write it as 1234, or as 1.2340.")
        point &= ~either | (mark != ",")
    plain = cells.str.replace("[, '’]", "", regex=True).where(point)
    if (comma := comma & ~point).any():
        plain = plain.mask(comma, cells.str.replace("[. '’]", "", regex=True).str.replace(",", "."))
    numbers = plain.str.removeprefix("+").astype("float64[pyarrow]").astype("float64")
    return numbers.where(numbers.abs() < float("inf"))
