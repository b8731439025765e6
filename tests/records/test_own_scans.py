from dataclasses import replace

import numpy as np
import pytest
from sqlalchemy import delete
from streamlit.testing.v1 import AppTest

from db import blocks, captures, jobs
from db.connect import writing
from db.models.system import JobRow
from engine.errors import PomariumError
from engine.haenet.weights import SHIPPED, save_weights
from engine.sparse.keys import first_in_each_cell
from scheduler.details import Details
from scheduler.exports import tree_table
from scheduler.failures import dismiss_failure
from scheduler.importing import take_in
from scheduler.orchard.blocks import add_block
from scheduler.orchard.corrections import fix_count
from scheduler.scans import questions
from scheduler.scans.intake import open_recounts
from scheduler.scans.weights import following_weights, offer_weights
from scheduler.worker import run_next


@pytest.fixture(scope="module")
def tree(row):
    """One tree and its ground, which takes a moment to count."""
    scan = row.truth.scan
    near = np.flatnonzero(np.linalg.norm(scan.xyz_m[:, :2], axis=1) < 0.5)
    near = near[first_in_each_cell(scan.xyz_m[near], 0.008)]
    return replace(scan, xyz_m=scan.xyz_m[near], rgb=scan.rgb[near])


@pytest.fixture
def saved(tree, tmp_path):
    def save(name, change):
        table = np.column_stack([tree.xyz_m @ change, tree.rgb])
        np.savetxt(tmp_path / name, table, "%.7g", ",", header="//X,Y,Z,R,G,B", comments="")
        return tmp_path / name

    return save


def stored(farm):
    with farm.database.connect() as conn:
        return captures.find_captures(conn)


def test_a_csv_in_millimetres_with_y_up_is_counted_as_a_clean_one(pomarium, farm, saved):
    pomarium("import", saved("clean.csv", np.eye(3)), "--block", "A")
    pomarium("import", saved("phone.csv", 1000 * np.array([[1, 0, 0], [0, 0, -1], [0, 1, 0]])), "--block", "B")

    clean, phone = stored(farm)["count"]
    assert clean > 10
    assert phone == pytest.approx(clean, abs=1)


def scans_page(farm):
    import streamlit as st

    from dashboard.views import scans
    from scheduler.settings import Settings

    st.session_state["settings"] = Settings()
    scans.show(farm)


def test_a_scan_in_feet_is_refused_by_the_command_and_kept_for_an_answer_by_the_page(pomarium, farm, saved):
    path = saved("feet.txt", np.eye(3) / 0.3048)
    refusal = pomarium("import", path)
    assert (refusal.code, list(farm.folder.glob("*/*"))) == (1, [])
    assert "feet.txt: " in refusal.err
    assert "--units" in refusal.err

    with path.open("rb") as file:
        take_in(farm, file, Details(path.name, "North"))
    run_next(farm)
    for units in ("mm", "ft"):  # A wrong answer loses nothing.
        page = AppTest.from_function(scans_page, args=(farm,), default_timeout=60).run()
        (job,) = questions.asking_jobs(farm)
        assert len(page.warning) == (units == "ft")
        page.selectbox(f"question_{job.id}_units").select(units).run().button(f"question_{job.id}_go").click().run()
        run_next(farm)
    dismiss_failure(farm, job.id)  # as from a page that was left open

    assert not page.exception
    assert (list(stored(farm).units), list(farm.folder.glob("*/*question*"))) == (["ft"], [])
    assert tree_table(farm).height_m.between(2, 3).all()
    assert farm.given_file(stored(farm).sha256.iloc[0]).is_file()


def test_a_blocks_own_weights_recount_its_scans_keep_corrections_and_can_be_undone(
    pomarium, farm, saved, model, tmp_path
):
    pomarium("import", saved("first.csv", np.eye(3)), "--block", "North")
    fix_count(farm, 1, 1, 999)
    save_weights(tmp_path / "mine.safetensors", model.network, "pomarium train mine")

    assert pomarium("weights", tmp_path / "mine.safetensors", "--block", "north").code == 0
    (tmp_path / "mine.safetensors").unlink()
    assert list(tree_table(farm).fruit_count) == [999]
    pomarium("import", saved("later.csv", 1.001 * np.eye(3)), "--block", "North", "--date", "2024-08-01")
    assert list(stored(farm).model_version.str[:4]) == ["own-"] * 2

    pomarium("weights", "--shipped", "--block", "North")
    assert list(stored(farm).model_version) == [model.version] * 2


@pytest.mark.parametrize("file", [__file__, SHIPPED.with_name("evaluator.safetensors")])
def test_a_block_takes_no_file_that_cannot_count(pomarium, farm, give, file):
    give("block,lat,lon\nNorth,50,7\n")

    refusal = pomarium("weights", file, "--block", "North")

    assert (refusal.code, list(farm.folder.glob("weights/*"))) == (1, [])
    assert "pomarium train" in refusal.err
    with farm.database.connect() as conn:
        assert blocks.weights_of(conn, 1) is None


def test_a_scan_that_lands_in_a_block_by_its_place_is_counted_again_with_that_blocks_weights(orchard, farm):
    orchard.scan()
    scan = stored(farm).iloc[0]
    with SHIPPED.open("rb") as file:
        run_next(farm, offer_weights(farm, scan.block_id, file, "mine"))
    with writing(farm.database) as conn:
        conn.execute(delete(JobRow))
        request = {"sha256": scan.sha256, "device": None, "block_weights": None}
        following_weights(request, lambda conn: None)(conn)

    assert list(open_recounts(farm).values()) == [scan["name"]]


def test_weights_that_come_while_others_are_being_tried_are_refused_and_not_dropped(farm):
    with SHIPPED.open("rb") as first, SHIPPED.with_name("snapshot.safetensors").open("rb") as second:
        job_id = offer_weights(farm, block_id := add_block(farm, "North"), first, "first")
        with writing(farm.database) as conn:
            jobs.claim(conn, job_id)

        with pytest.raises(PomariumError, match="second: first is still being tried"):
            offer_weights(farm, block_id, second, "second")


def test_sound_weights_are_taken_on_a_server_that_is_set_to_a_gpus_back_end(farm, monkeypatch):
    monkeypatch.setenv("POMARIUM_BACKEND", "triton")
    monkeypatch.delenv("TRITON_INTERPRET")
    with SHIPPED.open("rb") as file:
        offer_weights(farm, block_id := add_block(farm, "North"), file, "mine.safetensors")

    run_next(farm)

    with farm.database.connect() as conn:
        assert blocks.weights_of(conn, block_id)
