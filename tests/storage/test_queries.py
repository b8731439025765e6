"""Every query whose arguments can be told by their names is put to the stored farm on both databases."""

import inspect
from datetime import date, datetime
from functools import partial
from importlib import import_module
from pathlib import Path

import pandas as pd
import pytest
from sqlalchemy.exc import IntegrityError

import db
from benchmarks.kill_cases import STORED_FARM
from db import audits
from db.connect import writing
from db.models.system import Status
from scheduler.backups.restoring import restore

EVERY, JUNE_S = list(range(1, 30)), 1_750_000_000
ARGUMENTS = {
    "first": date(2025, 1, 1),
    "last": date(2026, 12, 1),
    "day": date(2025, 8, 20),
    "first_s": JUNE_S,
    "start_s": JUNE_S,
    **dict.fromkeys(("last_s", "end_s", "before_s", "moment_s"), JUNE_S + 4_000_000),
    **dict.fromkeys(("step_s", "span_s"), 86_400),
    **dict.fromkeys(("into_id", "heir_id", "to_id", "tree_id"), 2),
    **dict.fromkeys(("name", "key", "kind", "device", "fault", "system"), "gate"),
    "thresholds": {},
    "changed": {},
    "names": ["GATE"],
    "limits": (-50, 1500),
    "low": (0, 40),
    "high": (10, 60),
    "lon": 7.5,
    "lat": 50.5,
    "version": 1,
    "learned": True,
    "status": Status.DONE,
}
KEYWORDS = {
    "learning.add_version": {"made_at": datetime(2026, 1, 1), "replaced": 0, "kinds": [], "note": "", "weights": b"0"},
    "plans.add_mark": {"tree_id": 1, "mark": "cut", "sha256": "a", "turn_rad": 0, "length_m": 1}
    | {"base_m": [0], "direction": [1]},
    "plans.put_rules": {"changes": {"in_alley": 1}},
}
NOT_QUERIES = "bulk", "connect", "dumping", "frames", "migrating", "postgres"


def calls():
    for stem in sorted({path.stem for path in Path(db.__file__).parent.glob("[a-z]*.py")} - set(NOT_QUERIES)):
        for name, query in inspect.getmembers(module := import_module(f"db.{stem}"), inspect.isfunction):
            taken, more = inspect.signature(query).parameters.values(), KEYWORDS.get(f"{stem}.{name}", {})
            wanted = [x.name for x in taken if x.default is x.empty and not (more and x.kind is x.VAR_KEYWORD)]
            wanted = [x for x in wanted if x != "wanted" or not name.startswith(("find_", "handouts"))]  # filters
            known = {x: EVERY if x.endswith("_ids") else 1 for x in wanted if x.endswith(("_id", "_ids"))} | ARGUMENTS
            if query.__module__ == module.__name__ and name[0] != "_" and set(wanted) - set(known) == {"conn"}:
                yield f"{stem}.{name}", partial(query, **more), [known[x] for x in wanted[1:]]


def answer(conn, query, arguments):
    """What it changes is rolled back."""
    try:
        with conn.begin_nested() as step:
            found = query(conn, *arguments)
            found = tuple(found) if inspect.isgenerator(found) else found
            step.rollback()
    except IntegrityError:
        return ("refused",)
    return found if isinstance(found, tuple) else (found,)


def test_both_databases_give_the_same_answers_in_the_same_order(new_farm):
    farms, asked, unlike = [new_farm("sqlite"), new_farm("postgresql")], list(calls()), {}
    for farm in farms:
        restore(farm, STORED_FARM)

    with writing(farms[0].database) as here, writing(farms[1].database) as there:
        for name, query, arguments in asked:
            for ours, theirs in zip(answer(here, query, arguments), answer(there, query, arguments), strict=True):
                try:
                    if isinstance(ours, pd.DataFrame | pd.Series):
                        pd.testing.assert_frame_equal(pd.DataFrame(ours), pd.DataFrame(theirs), rtol=1e-12)
                    else:
                        assert ours == theirs if isinstance(ours, dict) else repr(ours) == repr(theirs)
                except AssertionError as error:
                    unlike[name] = str(error)[:300]

    assert not unlike, "\n".join(f"{name}: {how}" for name, how in unlike.items())
    assert len(asked) > 120


@pytest.mark.both
@pytest.mark.parametrize("count", [0, 70_000])
def test_a_large_blocks_comparisons_are_read_at_once(farm, count):
    with farm.database.connect() as conn:
        assert audits.comparisons(conn, [f"{key:024x}" for key in range(count)]).empty
