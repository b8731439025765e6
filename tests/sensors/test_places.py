from datetime import date, timedelta

import pandas as pd
import pytest

from db import blocks, sensors
from scheduler.sensors.placements import correct_places
from scheduler.sensors.ready import readiness_table

HEAD = "sensor,block,tree,role,from,to\n"
FIRST, MOVED = HEAD + "a,North,1,canopy,,\n", HEAD + "A,North,2,canopy,2025-06-01,\n"
HISTORY = [("1", None, date(2025, 5, 31)), ("2", date(2025, 6, 1), None)]


@pytest.fixture
def history(farm):
    def read():
        with farm.database.connect() as conn:
            return list(sensors.placements(conn)[["tree", "first_day", "last_day"]].itertuples(index=False, name=None))

    return read


def test_a_move_closes_the_old_place_and_old_tables_change_nothing(give, history):
    assert "New blocks: North" in give(FIRST).said
    assert "New blocks" not in give(MOVED).said

    assert all("Nothing changed" in give(table).said for table in (FIRST, MOVED, MOVED + FIRST.removeprefix(HEAD)))
    assert history() == HISTORY


def test_one_table_may_hold_a_move_in_any_order(give, history):
    give(MOVED)
    give(MOVED + FIRST.removeprefix(HEAD))

    assert history() == HISTORY


def test_a_new_place_with_no_date_counts_from_today(give, history):
    give(FIRST)

    assert "moved today" in give(HEAD + "a,North,3,canopy,,\n").said
    give(later := HEAD + "a,North,2,canopy,,\n")
    assert "Nothing changed" in give(later).said
    assert history() == [("1", None, date.today() - timedelta(1)), ("2", date.today(), None)]


@pytest.mark.parametrize(
    "row", ["a,North,3,canopy,2025-06-01,", "a,North,3,canopy,2025-04-01,", "a,North,3,canopy,,2025-02-01"]
)
def test_a_place_that_contradicts_the_past_is_refused(give, history, row):
    give(FIRST)
    give(MOVED)
    refused = give(HEAD + "b,North,1,canopy,,\n" + row)

    assert (refused.code, history()) == (1, HISTORY)
    assert "table.csv: Sensor a: it cannot be both in North, tree" in refused.said


def test_a_station_serves_several_blocks_and_a_logger_a_canopy_and_its_limb(give, history):
    give(HEAD + "w,North,,reference,,\nw,South,,reference,,\na,North,1,canopy,,\na,North,1,limb,,\n")

    assert [days for _, *days in history()] == [[None, None]] * 4


def test_a_correction_replaces_the_history(give, farm, history):
    give(FIRST)
    correct_places(
        farm, "a", pd.DataFrame({"block": ["North"], "tree": "7", "role": "limb", "to": pd.Timestamp("2025-07-01")})
    )
    assert history() == [("7", None, date(2025, 7, 1))]

    correct_places(farm, "a", pd.DataFrame(columns=["block", "tree", "role"]))
    assert history() == []


def test_a_tree_is_ready_by_its_own_sensors_and_its_blocks_reference(give, farm):
    give(HEAD + "".join(f"{name},North,1,canopy,,\n" for name in "abc") + "w,North,,reference,,\nd,North,2,canopy,,\n")
    rows = "".join(f"2025-06-21T12:00Z,{name},5,20,50\n" for name in "abcdw")
    give("time,sensor,par,air_temperature,relative_humidity\n" + rows)
    with farm.database.connect() as conn:
        known = blocks.all_blocks(conn).index, sensors.channels(conn), sensors.placements(conn)

    block, tree, other = readiness_table(*known, date.today()).ready
    assert (tree.light, tree.microclimate, tree.angle) == (True, True, False)
    assert (block.can_score, other.can_judge) == (True, False)
