"""What surrounds every page."""

from functools import partial

import streamlit as st

from dashboard.views import scans, tree, yield_map
from scheduler.farm import Farm

STYLE = "<style>[data-testid='stMainBlockContainer'] {padding: 4.5rem 2rem 3rem; max-width: 1500px}</style>"


def show_app(farm: Farm) -> None:
    st.set_page_config(page_title="pomarium", page_icon="🍎", layout="wide")
    st.html(STYLE)
    pages = {
        "map": st.Page(partial(yield_map.show, farm), title="Yield map", icon=":material/map:", default=True),
        "tree": st.Page(partial(tree.show, farm), title="Tree", icon=":material/park:", url_path="tree"),
        "scans": st.Page(partial(scans.show, farm), title="Scans", icon=":material/upload:", url_path="scans"),
    }
    st.session_state["pages"] = pages
    page = st.navigation(list(pages.values()), position="top")
    if farm.is_demo:
        st.info(
            "**Demo.** The demo blocks are simulated. What you upload here is kept apart from your own records, "
            "which `pomarium serve` opens.",
            icon=":material/science:",
        )
    page.run()
