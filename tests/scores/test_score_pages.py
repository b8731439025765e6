from datetime import date
from io import BytesIO

import pandas as pd
import streamlit
from streamlit.testing.v1 import AppTest

from tests.scores.conftest import hung_in


def scores_page(farm, tab):
    def app(farm):
        import streamlit as st

        from dashboard.views import scores
        from scheduler.settings import read_settings

        st.session_state["settings"] = read_settings(farm)
        scores.show(farm)

    page = AppTest.from_function(app, args=(farm,), default_timeout=60)
    page.query_params["tab"] = tab
    return page.run()


def test_a_block_with_no_trees_and_no_outline_is_on_the_map(grower, farm):
    grower.hang(hung_in(None))
    grower.prune(",2025-07-10")
    grower.rescore()

    page = scores_page(farm, "Overview")

    assert not page.exception
    assert "0.83 North" in page.get("deck_gl_json_chart")[0].proto.json


def test_trees_typed_into_the_form_are_recorded_and_then_listed(pruned, farm):
    page = scores_page(farm, "Record")
    page.text_input[0].set_value("T2, T3")
    page.date_input[0].set_value(date(2025, 7, 12))

    page.button[0].click().run()

    assert page.dataframe[0].value.tree.tolist() == ["T2", "T3", "T1"]


def test_the_download_has_each_days_score(pruned, farm, monkeypatch):
    offered = []
    monkeypatch.setattr(streamlit, "download_button", lambda label, make, *_: offered.append(make))

    scores_page(farm, "Prunings")

    table = pd.read_csv(BytesIO(offered[0]()))
    assert table.score.notna().any()
    assert table.score.equals(pruned.scores().score)
