"""Change a survey's day or stage, or withdraw it."""

from datetime import date
from typing import Any

from db import captures, surveys
from db.connect import writing
from engine.errors import PomariumError
from engine.names import Stage
from scheduler.details import check_day
from scheduler.farm import Farm
from scheduler.orchard.tallying import retally


def revise_survey(
    farm: Farm, survey_id: int, day: date | None = None, stage: Stage | None = None, withdrawn: bool | None = None
) -> None:
    """This changes its files, and so any other block that they show. Given another survey's day, it joins that one."""
    with writing(farm.database) as conn:
        known = surveys.all_surveys(conn)
        if survey_id not in known.index:
            raise PomariumError("That survey is no longer stored.")
        old, files = known.loc[survey_id], surveys.capture_ids(conn, survey_id)
        new: dict[str, Any] = {
            "day": check_day(day or old.day, "The survey"),
            "stage": stage or old.stage,
            "withdrawn": bool(old.withdrawn if withdrawn is None else withdrawn),
        }
        captures.update_captures(conn, files, **new)
        twins = known[(known.block_id == old.block_id) & (known.source == old.source)]
        if not (twins[list(new)] == list(new.values())).all(axis=1).any():  # It keeps its id, and so its links.
            surveys.revise(conn, survey_id, **new)
        for each in dict.fromkeys([new["day"], old.day]):
            retally(conn, captures.trees_of(conn, files), each)
