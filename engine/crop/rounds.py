"""Which surveys share a calibration, and which of them a hand count belongs to.

A block is often scanned over several days. Such a round is one survey in all but its date. Thinning and picking change
what hangs on the trees, so nothing is shared across either.
"""

from typing import Any

import pandas as pd

ROUND_DAYS = 7  # from a round's first day to its last; after that, fruit and leaves have grown
HAND_COUNT_DAYS = 14  # between a hand count and its survey


def phase(day: Any, thinned: Any, harvest: Any) -> Any:
    """0 before thinning, 1 from its day, and 2 after the harvest. Each is a column of days."""
    day, thinned, harvest = (pd.to_datetime(each) for each in (day, thinned, harvest))
    return (day >= thinned).astype(int).mask(day > harvest, 2)


def find_rounds(surveys: pd.DataFrame) -> "pd.Series[int]":
    """For each survey, the first of its round.

    Args:
        surveys: In order of time, with block_id, season, source, day, thinned and harvest.
    """
    phases, begun, firsts = phase(surveys.day, surveys.thinned, surveys.harvest), dict[Any, Any](), []
    for survey, when in zip(surveys.itertuples(), phases, strict=True):
        alike = survey.block_id, survey.season, survey.source, when
        if alike not in begun or (survey.day - begun[alike].day).days > ROUND_DAYS:
            begun[alike] = survey
        firsts.append(begun[alike].Index)
    return pd.Series(firsts, surveys.index, int)


def days_apart(counted_on: Any, surveys: pd.DataFrame) -> "pd.Series[float]":
    """From hand counts to surveys, row by row. NaN where they are too far apart, or thinning or picking is between."""
    days = (pd.to_datetime(counted_on) - pd.to_datetime(surveys.day)).dt.days.abs()
    ours, theirs = (phase(day, surveys.thinned, surveys.harvest) for day in (counted_on, surveys.day))
    return days.where((ours == theirs) & (days <= HAND_COUNT_DAYS))
