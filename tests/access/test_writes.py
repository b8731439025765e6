import io
import shutil
from datetime import date
from functools import partial
from inspect import signature
from string import Formatter

import pandas as pd
import pytest
from sqlalchemy import text

from dashboard import data
from dashboard.deeds import WORDS, do
from db.connect import writing
from engine.errors import PomariumError
from scheduler import inbox, leftovers
from scheduler.access.acting import Actor, NotAllowedError, Role, acting
from scheduler.access.changes import all_changes, record_changes
from scheduler.access.writes import refuse_viewers
from scheduler.crop.hand_counts import delete_hand_counts, save_hand_counts
from scheduler.details import Details
from scheduler.importing import take_in
from scheduler.orchard import blocks, corrections
from scheduler.orchard.visits import revise_survey
from scheduler.scans.moving import remove_capture
from scheduler.scores import prunings
from scheduler.sensors import editing, placements
from tests.records.conftest import Orchard

EDITOR, VIEWER = Actor("Ana", Role.EDITOR), Actor("Ben", Role.VIEWER)


def test_a_viewer_can_write_neither_rows_nor_files_by_any_way(farm, tmp_path):
    blocks.add_block(farm, "North")
    (kept := farm.given_file("kept")).write_text("a scan")
    refuse_viewers(farm.folder)
    before = sorted(farm.folder.rglob("*"))

    def unannounced():
        with farm.database.begin() as conn:
            conn.execute(text("DELETE FROM blocks"))

    ways = [partial(blocks.add_block, farm, "South"), unannounced, partial(inbox.try_again, farm)]
    ways += [partial(take_in, farm, io.BytesIO(b"block\nSouth"), Details("blocks.csv")), kept.unlink]
    ways += [partial(kept.write_text, ""), partial(kept.rename, tmp_path / "x"), partial(shutil.rmtree, kept.parent)]
    with acting(VIEWER):
        for way in ways:
            with pytest.raises(NotAllowedError):
                way()
        assert (data.all_blocks(farm).name.tolist(), kept.read_text()) == (["North"], "a scan")
        (tmp_path / "export.csv").write_text("Elsewhere is not the farm's.")

    assert sorted(farm.folder.rglob("*")) == before


def test_each_change_is_one_line_in_a_managers_words_and_a_refused_one_is_none(farm):
    Orchard(farm, length=6).scan()
    record_changes()
    row = pd.DataFrame([{"block": "North", "tree": "1-1", "date": date(2025, 8, 21)}])
    logger = io.BytesIO(b"time,sensor,par\n2025-06-21T12:00Z,A,900")
    changes = {
        "Renamed tree R1-T2 of North to Old Tom": partial(corrections.rename_tree, farm, 2, "Old Tom"),
        "Reviewed tree R1-T3 of North in the survey of 20 Aug 2025, fruit scan: count 44": partial(
            corrections.fix_count, farm, 3, 1, 44
        ),
        "Changed the tags of trees R1-T4, R1-T5 of North: add sick": partial(
            corrections.tag_trees, farm, [4, 5], add=["sick"]
        ),
        "Stored a hand count: (block North, tree 1-1, date 2025-08-21, hand count 30)": partial(
            save_hand_counts, farm, row.assign(hand_count=30)
        ),
        "Deleted the hand count of (tree R1-T1, day 2025-08-21, hand count 30)": partial(delete_hand_counts, farm, [1]),
        "Recorded pruning: (block North, tree 1-1, date 2025-08-21)": partial(prunings.record_prunings, farm, row),
        "Deleted the pruning of tree R1-T1 of North on 21 Aug 2025": partial(prunings.delete_pruning, farm, 1),
        "Imported a.csv": partial(take_in, farm, logger, Details("a.csv")),
        "Placed sensors: (sensor A, block North, role canopy)": partial(
            placements.place_sensors, farm, pd.DataFrame([{"sensor": "A", "block": "North", "role": "canopy"}])
        ),
        "Renamed the sensor A to B": partial(editing.rename_sensor, farm, 1, "B"),
        "Undid the import of a.csv": partial(leftovers.undo_source, farm, 1),
        "Changed the survey of 20 Aug 2025, fruit scan: withdrawn yes": partial(revise_survey, farm, 1, withdrawn=True),
        "Deleted scan-0 and its counts": partial(remove_capture, farm, 1),
    }

    with acting(EDITOR):
        for change in changes.values():
            do(change)
        with pytest.raises(PomariumError):
            do(partial(corrections.remove_tree, farm, 99))
        with writing(farm.database) as conn:  # as a page might that says nothing of what it does
            conn.execute(text("UPDATE blocks SET cultivar = 'Gala'"))

    assert all_changes(farm).change.tolist()[::-1] == [*changes, "Changed the blocks"]
    assert set(all_changes(farm).who) == {"Ana"}


def test_the_words_for_a_change_name_only_its_own_arguments():
    for function, words in WORDS.items():
        fields = {field.split(".")[0].split("[")[0] for _, field, _, _ in Formatter().parse(words) if field}

        assert fields <= {*signature(function).parameters, "rest"}, words
