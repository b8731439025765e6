from datetime import date

import pytest
from streamlit.testing.v1 import AppTest

from dashboard.units import unit
from dashboard.views.sensors import PARTS
from db import sensors


def script(farm):
    import streamlit as st

    from dashboard.views import sensors
    from scheduler.settings import Settings

    st.session_state["settings"] = Settings(us_units=True)
    sensors.show(farm)


@pytest.fixture
def visit(farm):
    def run(**address):
        page = AppTest.from_function(script, args=(farm,), default_timeout=60)
        page.query_params.update(address)
        assert not page.run().exception
        return page

    return run


def press(page, label):
    assert not next(each for each in page.button if each.label == label).click().run().exception
    return page


def test_every_part_opens_empty_and_from_a_stale_link(visit, give):
    assert all(visit(part=part).title[0].value == "Sensors" for part in PARTS)
    give("time,sensor,air_temperature\n2025-06-21T12:00Z,a,20\n2025-06-21T13:00Z,a,999\n")
    stale = {"block": "9", "sensor": "x", "days": "0", "until": "soon", "file": "7"}
    assert all("1 sensor with no place" in str(visit(part=part, **stale).main) for part in PARTS)


def test_a_sensor_is_moved_and_its_history_saved_unchanged(visit, give, farm):
    give("sensor,block,tree,role\na,North,1,limb\n")
    page = visit(part="places")
    page.text_input[0].set_value("2")
    press(press(page, "Move"), "Save its history")

    with farm.database.connect() as conn:
        stays = sensors.placements(conn)[["tree", "role", "first_day"]].to_numpy().tolist()
    assert stays == [["1", "limb", None], ["2", "limb", date.today()]]


def test_a_stored_file_is_read_anew_in_another_zone(visit, give, stored):
    give("time,Temp\n2025-06-21 12:00,20\n", "--timezone", "America/Chicago", "--column", "soil_temperature=temp")
    page = press(visit(part="add"), "Save the readings")
    assert "Give each row a time" in page.error[0].value
    next(each for each in page.selectbox if each.value == "America/Chicago").set_value("UTC-06:00")
    press(page, "Read it anew")

    assert stored() == [("table", "soil_temperature", "06-21 18:00", 20)]


def test_fahrenheit_has_an_offset_and_a_difference_has_none():
    assert (unit("°C", True).of(10), unit("°C", True).to_metric(50), unit("Δ°C", True).of(10)) == (50, 10, 18)
