import io
import re
import shutil
import subprocess

import pandas as pd
import pyarrow
import pytest
from playwright.sync_api import expect
from streamlit.testing.v1 import AppTest

from dashboard import data
from engine.names import Export
from engine.simulate.row import RowPlan
from engine.simulate.truth import Visit, simulate
from scheduler.crop.summary import Step
from scheduler.exporting.registry import export
from scheduler.exporting.scope import Scope
from scheduler.orchard.yields import View
from scheduler.settings import change_setting
from tests.crop.conftest import Grower
from tests.pages.steps import metric, upload
from tests.records.conftest import Orchard
from tests.scores.conftest import Grower as Pruner
from tests.scores.conftest import hung_in


def test_a_new_grower_goes_from_an_empty_install_to_a_thinning_list(page, start, tmp_path):
    reader = shutil.which("pdftotext") or pytest.skip("pdftotext is not installed.")
    simulate(Visit(RowPlan(trees=8, size=0.7), seed=900_002, spacing_m=0.008, side=1)).save(tmp_path / "row.laz")
    page.goto(start(jobs=True))
    page.get_by_role("link", name="Upload a scan").click()
    upload(page, tmp_path / "row.laz")
    page.get_by_role("button", name="Forecast and thinning").click()
    page.get_by_role("link", name="Detected, uncalibrated").click()
    page.get_by_role("button", name="Choose the trees").click()

    page.set_viewport_size({"width": 390, "height": 800})
    expect(page.get_by_text("Each is saved as you type it")).to_be_visible()
    for done in range(5):
        box = page.get_by_test_id("stNumberInputField").nth(done)
        box.fill(str(150 + 10 * done))
        box.press("Enter")
        expect(page.get_by_text(re.compile(rf"^{done + 1} of \d counted"))).to_be_visible()
    expect(page.get_by_text("fruit for each one seen")).to_be_visible()
    assert page.get_by_test_id("stMain").evaluate("main => main.scrollWidth <= main.clientWidth")

    page.get_by_role("link", name="Thinning list").click()
    page.get_by_role("combobox", name="Training system").click()
    page.get_by_role("option", name="Tall spindle").click()
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("at most 120 fruit")).to_be_visible()
    with page.expect_download() as download:
        page.get_by_role("button", name="Print the list").click()
    sheet = subprocess.run([reader, "-layout", download.value.path(), "-"], capture_output=True, text=True).stdout
    assert f"Remove {metric(page, 'Fruit to remove').inner_text()} fruit" in sheet
    assert sum(f" {count} " in sheet for count in range(150, 200, 10)) == 5


def _page(farm, name):
    import streamlit as st

    from dashboard.app import PAGES
    from scheduler.settings import read_settings

    pages = {key: st.Page(lambda: None, title=key, url_path=key) for key in PAGES}
    st.session_state.update(pages=pages, settings=read_settings(farm))
    st.navigation(list(pages.values()))
    PAGES[name][0].show(farm)


def opened(farm, name, **address):
    app = AppTest.from_function(_page, args=(farm, name), default_timeout=120)
    app.query_params.update(address)
    assert not app.run().exception
    return app


def press(app, label):
    assert not next(button for button in app.button if button.label == label).click().run().exception


@pytest.fixture
def grower(farm):
    (grower := Grower(farm)).survey(fruit_size=75, trunk_diameter_mm=50)
    grower.count()
    return grower


def test_the_overview_adds_up_the_farm_in_its_own_units_and_links_to_what_is_lacking(farm, grower):
    grower.give(planted_trees=200)
    grower.season(full_bloom="2025-05-22", thinned="2025-06-20", harvest="2025-10-14")
    Grower(farm, "South").survey()
    change_setting(farm, "us_units", True)

    app = opened(farm, "overview")

    assert [(each.label, each.value) for each in app.metric[:2]] == [
        ("Bushels to pick", "353"),
        ("Bins to pick", "17.7"),
    ]
    links = {each.proto.label.split("**")[1]: each.proto.query_string for each in app.get("page_link")}
    assert links["South: detected, uncalibrated."] == "block=2&survey=2&tab=Hand+counts"
    assert links["North: 80 trees over target,"] == "block=1&survey=1&tab=Thinning"


def test_a_hand_count_that_is_typed_over_or_cleared_changes_the_calibration(farm, grower):
    app = opened(farm, "crop", tab=Step.HAND_COUNTS)

    app.number_input[0].set_value(95).run()
    assert grower.crop().calibration.ratio == 1.35
    app.number_input[0].set_value(None).run()
    assert grower.crop().calibration is None


def test_settings_typed_in_us_units_are_stored_in_metric(farm, grower):
    change_setting(farm, "us_units", True)
    app = opened(farm, "crop", tab=Step.SETTINGS)

    app.number_input[0].set_value(4 * 6.4516)
    press(app, "Save")

    assert (grower.crop().settings.load_per_cm2, grower.crop().settings.bin_kg) == (pytest.approx(4), 380)


def test_every_part_opens_for_a_bare_block_an_uncalibrated_scan_and_a_full_record(farm, grower):
    grower.give(planted_trees=2000, area_ha=1, system="tall-spindle")
    grower.season(full_bloom="2025-05-22", harvest="2025-10-14", harvest_kg=70_000)
    Orchard(farm).scan(block="Scanned")
    Grower(farm, "Scanned").season(full_bloom="2025-05-22", harvest="2025-10-14")
    Grower(farm, "Bare").give(system="ufo")

    for block in "123":
        for step in Step:
            assert opened(farm, "crop", block=block, tab=step).title[0].value == "Forecast and thinning"
    plan = opened(farm, "crop", block="3", tab=Step.SAMPLE, rows="10", long="200")
    assert plan.markdown[-1].value == "**10 stretches, with 200 trees**"
    press(exports := opened(farm, "exports", what="zones"), "Make the file")
    assert exports.get("download_button")[0].proto.label == "Download zones.geojson"


def test_a_pruning_reaches_the_overview_the_map_the_scatter_and_a_spreadsheet(farm):
    pruner, grower = Pruner(farm), Grower(farm)
    pruner.hang(hung_in("1-2", tau=((0.1, 0.2, 0.4, 0.7), (0.75, 0.8, 0.85, 0.9))))
    pruner.prune("1-2,2025-07-10")
    pruner.rescore()
    grower.survey()
    grower.survey("2026-08-20")

    links = [each.proto.label for each in opened(farm, "overview").get("page_link")]
    scores = [data.compared(farm, data.revisions(farm), View(year), None).score.dropna() for year in (2025, 2026)]
    scatter = opened(farm, "crop", tab=Step.COMPARE).get("vega_lite_chart")[-1].proto.data.data
    sheets = [export(what, Scope(farm), ".xlsx") for what in (Export.SCORES, Export.READINGS)]

    assert "**1 pruning: over-pruned.** In North." in links
    assert any("sensors silent" in link for link in links)
    assert [each.tolist() for each in scores] == [[0.25], []]
    assert pyarrow.ipc.open_stream(scatter).read_pandas()[["score", "fruit"]].to_numpy().tolist() == [[0.25, 60]]
    days, readings = (pd.read_excel(io.BytesIO(each), engine="openpyxl") for each in sheets)
    assert (days.verdict.iloc[-1], len(readings)) == ("over-pruned", len(hung_in("1-2")))
