"""What surrounds every page."""

from functools import partial
from html import escape

import streamlit as st
from sqlalchemy.exc import SQLAlchemyError

from dashboard.guard.sign_in import LOGIN
from dashboard.views import (
    audit,
    blocks,
    canopy,
    changes,
    crop,
    exports,
    overview,
    photos,
    plan,
    pruning,
    review,
    scans,
    scores,
    sensors,
    settings,
    surveys,
    system,
    tree,
    yield_map,
)
from dashboard.wording import plain
from db.outages import outage
from scheduler.access.acting import actor
from scheduler.farm import Farm
from scheduler.settings import read_settings

STYLE = """<style>
[data-testid='stMainBlockContainer'] {padding: 4.5rem min(2rem, 4vw) 3rem; max-width: 1500px}
[data-testid='stPageLink'] :is(span, div, p) {white-space: normal}
/* Unlike our exports, a table's own download would hand a name that begins with = to a spreadsheet as a formula. */
[data-testid='stElementToolbarButton']:has([aria-label^='Download as CSV']) {display: none}
.signed-in {position: absolute; top: -.6rem; right: 0; z-index: 1; white-space: nowrap; font-size: .85rem}
.signed-in button {padding: 0; border: 0; background: none; color: #2f6b3c; text-decoration: underline}
</style>"""
SIGNED_IN = f"""<form class="signed-in" method="post" action="{LOGIN}">
{{name}}, {{role}} · <button name="sign_out" value="yes">Sign out</button></form>"""
PAGES = {
    "overview": (overview, "Overview", "dashboard"),
    "map": (yield_map, "Yield map", "map"),
    "crop": (crop, "Forecast and thinning", "nutrition"),
    "canopy": (canopy, "Canopy", "forest"),
    "tree": (tree, "Tree", "park"),
    "plan": (plan, "Pruning plan", "content_cut"),
    "photos": (photos, "Photos", "photo_camera"),
    "audit": (audit, "Pruning audit", "fact_check"),
    "scores": (scores, "Pruning scores", "content_cut"),
    "pruning": (pruning, "One pruning", "content_cut"),
    "scans": (scans, "Scans", "upload"),
    "surveys": (surveys, "Surveys", "event"),
    "review": (review, "Review", "flag"),
    "sensors": (sensors, "Sensors", "sensors"),
    "blocks": (blocks, "Blocks", "grid_view"),
    "exports": (exports, "Exports", "download"),
    "changes": (changes, "Changes", "history"),
    "settings": (settings, "Settings", "settings"),
    "system": (system, "System", "schedule"),
}
SECTIONS = {
    "Crop": ["overview", "map", "crop", "canopy", "tree"],
    "Pruning": ["plan", "photos", "audit", "scores", "pruning", "sensors"],
    "Records": ["scans", "surveys", "review", "blocks", "exports", "changes"],
    "Setup": ["settings", "system"],
}
LINKED_ONLY = {"pruning"}


def show_app(farm: Farm, *, login: bool = False) -> None:
    try:
        _show(farm, login)
    except (SQLAlchemyError, OSError) as error:
        if not (cause := outage(error)):
            raise
        st.error(f"This cannot be done now, since {cause}. What was stored before is safe.")
        st.button("Try again")


def _show(farm: Farm, login: bool) -> None:
    st.set_page_config(page_title="pomarium", page_icon="🍎", layout="wide")
    st.html(STYLE)
    if login and (who := actor()):
        st.html(SIGNED_IN.format(name=escape(who.name), role=who.role))
    pages = {
        name: st.Page(
            partial(view.show, farm),
            title=title,
            icon=f":material/{icon}:",
            url_path=name,
            default=name == "map",
            visibility="hidden" if name in LINKED_ONLY else "visible",
        )
        for name, (view, title, icon) in PAGES.items()
    }
    st.session_state.update(pages=pages, settings=read_settings(farm))
    page = st.navigation(
        {section: [pages[name] for name in names] for section, names in SECTIONS.items()}, position="top"
    )
    if done := st.session_state.pop("done", None):
        st.toast(plain(done))
    if farm.is_demo:
        st.info(
            "**Demo.** The demo blocks are simulated. What you upload here is kept apart from your own records, "
            "which `pomarium serve` opens.",
            icon=":material/science:",
        )
    page.run()
