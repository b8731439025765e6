"""Every part of every page, on a farm whose names are all hostile."""

import io

import pandas as pd
import pytest
from streamlit.testing.v1 import AppTest

from dashboard.app import PAGES
from dashboard.views.sensors import PARTS
from scheduler.access.acting import Role
from scheduler.details import Details
from scheduler.importing import take_in
from scheduler.orchard.corrections import rename_tree, tag_trees
from scheduler.worker import rescore_now
from tests.pages.steps import give_previews
from tests.records.conftest import Orchard

RAW = "<i>*x*"  # Escaped, it is no longer this.
HOSTILE = f'={RAW}"../[a](b)'
MARKDOWN = {"body", "label", "help"}  # the fields that a browser renders
SHOWS_ONLY = {"Previous", "Next", "Pruning plan", "Back to the map", "Show on the map", "Forecast and thinning"}
SHOWS_ONLY |= {"How to scan", "Make the file", "The tree", "All prunings", "Its page"}


def give(farm, **columns):
    table = pd.DataFrame([columns]).explode(
        [name for name, each in columns.items() if isinstance(each, list)] or "block"
    )
    take_in(farm, io.BytesIO(table.to_csv(index=False).encode()), Details(f"{HOSTILE}.csv"))


@pytest.fixture
def hostile(farm):
    (orchard := Orchard(farm, length=12, alike=True)).scan(block=HOSTILE)
    orchard.scan("2026-08-20", HOSTILE, where="3 <= position <= 8", gps=(0.45, 0, 0))  # It waits to be placed.
    give_previews(farm)
    rename_tree(farm, 1, HOSTILE)
    tag_trees(farm, [1], [HOSTILE])
    give(farm, block=HOSTILE, lat=50, lon=7, timezone="UTC", system="tall-spindle", cultivar=HOSTILE)
    give(farm, block=HOSTILE, tree=[HOSTILE, "1-2", "1-3", "1-4", "1-5"], date="2025-08-21", hand_count=30)
    give(farm, sensor=[HOSTILE, f"{HOSTILE}2"], time="2025-07-09T12:00Z", par=900)
    give(farm, sensor=HOSTILE, block=HOSTILE, tree=HOSTILE, role="canopy")
    give(farm, block=HOSTILE, tree=HOSTILE, date="2025-07-10", crew=HOSTILE, notes=HOSTILE)
    rescore_now(farm)
    return farm


def _page(farm, role):
    import streamlit as st

    from dashboard.app import PAGES
    from scheduler.access.acting import Actor, acting
    from scheduler.settings import read_settings

    pages = {key: st.Page(lambda: None, title=key, url_path=key) for key in PAGES}
    st.session_state.update(pages=pages, settings=read_settings(farm))
    st.navigation(list(pages.values()))
    with acting(Actor("Ana", role)):
        PAGES[st.query_params["page"]][0].show(farm)


def every_part(farm, role, names=tuple(PAGES)):
    """Tabs are found on the page, so that new ones are covered."""
    app = AppTest.from_function(_page, args=(farm, role), default_timeout=60)  # Each new one scans every package.

    def opened(name, **address):
        app.query_params.clear()
        app.query_params.update(address, page=name, tree="1", pruning="1")
        app.session_state["correct"] = True
        if "tab" in address:
            app.session_state["tab"] = address["tab"]
        assert not app._run().exception, (name, address)  # With none of the last page's widgets.
        return app

    for name in names:
        yield name, opened(name)
        others = [{"part": part} for part in PARTS] if name == "sensors" else [{"tab": x.label} for x in app.tabs[1:]]
        yield from ((f"{name} {address}", opened(name, **address)) for address in others)


def rendered(app):
    for node in app.main:
        if hasattr(proto := getattr(node, "proto", None), "ListFields") and node.type != "code":
            yield from (value for field, value in proto.ListFields() if field.name in MARKDOWN)
            yield from proto.options if node.type == "radio" else ()


def offered(app):
    buttons = {each.label for each in app.button if not each.disabled} - SHOWS_ONLY
    return buttons | {each.label for each in app.get("file_uploader")}


def test_names_stay_text_and_a_viewer_is_offered_no_change_and_no_secret(hostile):
    naming = set()
    for role in Role:
        for where, app in every_part(hostile, role):
            assert not [text for text in rendered(app) if RAW in text], where
            naming |= {where for text in rendered(app) if r"\<i\>\*x\*" in text}
            if role == Role.VIEWER:
                assert not offered(app), where
                assert not app.code, where

    assert len(naming) >= 10
