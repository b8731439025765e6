"""What can be wrong with a table."""

import pandas as pd

from engine.errors import PomariumError


class UnknownColumns(PomariumError):
    """The headings do not say what the file holds. Mapping its columns may put that right."""


class OpenDateOrder(PomariumError):
    """The dates read in more than one way."""


def refuse_first(wrong: pd.Series, cells: pd.Series, name: str, problem: str) -> None:
    """Stop at the first wrong cell, if there is one. `cells` is indexed by line and named by its heading."""
    if len(found := cells[wrong.to_numpy(bool, na_value=False)]):
        others = f" {len(found):,} rows have this fault." if len(found) > 1 else ""
        shown = f' "{found.iloc[0][:60]}"' if found.iloc[0] else ""
        raise PomariumError(f"{name}, line {found.index[0]}: {cells.name}{shown} {problem}{others}")
