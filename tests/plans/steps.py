"""Open a page without a browser."""

from collections import defaultdict

from streamlit.testing.v1 import AppTest


def visit(farm, name, **address):
    def app(farm, name, pages):
        from importlib import import_module

        import streamlit as st

        from scheduler.settings import read_settings

        st.session_state.update(settings=read_settings(farm), pages=pages)
        import_module(f"dashboard.views.{name}").show(farm)

    page = AppTest.from_function(app, args=(farm, name, defaultdict(lambda: "http://localhost")), default_timeout=60)
    page.query_params.update(address)
    assert not page.run().exception
    return page


def press(page, label):
    assert not next(each for each in page.button if each.label == label).click().run().exception
    return page
