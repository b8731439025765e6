"""Pruning audit: what scans before and after show to have been cut, by crew and by tree."""

from typing import Any

import numpy as np
import pandas as pd
import streamlit as st
from streamlit.column_config import NumberColumn

from dashboard import data, maps, widgets
from dashboard.plans import skeleton
from dashboard.plans.needs import PERCENT
from dashboard.scores.listed import SCORE
from dashboard.units import converted, unit
from dashboard.wording import plain
from db import audits, settings
from engine.errors import PomariumError
from scheduler.farm import Farm
from scheduler.orchard.yields import in_walking_order
from scheduler.plans.files import load_skeleton
from scheduler.plans.following import FOLLOWED
from scheduler.plans.listing import by_crew
from scheduler.plans.sheets import cut_off
from scheduler.words import counted, day_text

NO_CREW = "No crew named"
FIGURES: dict[str, Any] = {
    "rule_score": SCORE | {"label": "Rule score"},
    "removed_share": NumberColumn("Wood removed", format=PERCENT),
    "found": "Cuts found",
    **{name: name.capitalize() for name in ("made", "missed", "unplanned")},
    "unseen": "Not in view",
}
COLOURS = {
    "made": (0, 158, 115),
    "missed": skeleton.WAITS,
    "unplanned": skeleton.CUT,
    "unseen": skeleton.KEPT,
    "cut": skeleton.CUT,
}


def show(farm: Farm) -> None:
    heading, blocks = st.container(horizontal=True, vertical_alignment="bottom"), data.all_blocks(farm)
    heading.title("Pruning audit", anchor=False)
    _follow(farm, _state(farm))
    if (every := data.ask(farm, audits.listed, blocks.index)).empty:
        st.write(
            "Nothing to compare yet. Scan trees before and after they are pruned, and this page shows what was cut. "
            "Give a crew its plan first, and it shows how well they kept to it."
        )
        st.page_link(widgets.page("plan"), label="Pruning plan", icon=":material/content_cut:")
        return
    with heading:
        every = every[every.block_id.isin(widgets.choose_blocks(blocks))]
        years = {year: str(year) for year in sorted(every.year.unique().tolist(), reverse=True)}
        year = widgets.choose("Season", "season", years | {0: "All seasons"}, max(years, default=0), width=160)
    table = in_walking_order(every[every.year == year] if year else every)
    table = table.assign(
        crew=table.crew.fillna(NO_CREW), removed_share=100 * table.removed_share, block=table.block_id.map(blocks.name)
    )
    st.subheader("By crew", anchor=False)
    columns = {"crew": "Crew", "trees": "Trees"} | FIGURES
    st.dataframe(by_crew(table)[list(columns)], column_config=columns, hide_index=True, placeholder="–")
    st.caption(
        "The rule score runs from 0 to 1, and weighs each cut by its cross-section. A crew has one only for a plan "
        "that it was given. Scans miss some cuts and invent a few, so look at the trees before you judge anyone."
    )
    if unmatched := table.removed_share.isna().sum():
        st.warning(f"The two scans of {counted(unmatched, 'tree')} could not be laid over each other.")
    st.subheader("By tree", anchor=False)
    if picked := widgets.pick_row(table, {"block": "Block", "name": "Tree", "crew": "Crew"} | FIGURES):
        st.query_params["tree"] = table.tree_id[picked]
    chosen = table.loc[[picked]] if picked else table[table.tree_id == widgets.wanted_id("tree")]
    if chosen.empty:
        st.caption("Tick a tree to see its cuts.")
        return
    try:
        _one_tree(farm, chosen.iloc[-1])
    except PomariumError as error:
        st.info(plain(str(error)))


def _state(farm: Farm) -> object:
    return data.ask(farm, settings.all_settings).get(FOLLOWED)


@st.fragment(run_every=widgets.REFRESH_S)
def _follow(farm: Farm, shown: object) -> None:
    if _state(farm) != shown:
        st.rerun()


def _one_tree(farm: Farm, audit: pd.Series) -> None:
    st.subheader(f"Tree {plain(audit['name'])}", anchor=False)
    st.caption(f"As scanned on {day_text(audit.before_day)}, against the scan of {day_text(audit.after_day)}.")
    tree = load_skeleton(farm, audit.before_skeleton)
    columns = {"limb_id": "Limb", "status": "Cut", "height_m": unit("m").column("Height")}
    columns["diameter_mm"] = unit("mm").column("Thick")
    cuts = pd.DataFrame(data.ask(farm, audits.found_cuts, audit.key), columns=[*columns, "x", "y", "z"])
    colours, words = np.tile(skeleton.WOOD, (len(tree.node_m), 1)), [f"Limb {key}" for key in tree.limb_ids]
    for cut in cuts.itertuples():
        colours[cut_off(tree, cut.limb_id, np.array([cut.x, cut.y, cut.z]))] = COLOURS[cut.status]
        words[cut.limb_id - tree.first_limb_id] += f": {cut.status}"
    drawing, side = st.columns(2)
    with drawing, st.container(border=True):
        st.html(skeleton.key_html({status: COLOURS[status] for status in cuts.status.unique()}))
        paths = skeleton.limb_paths(tree, [(r, g, b) for r, g, b in colours.tolist()], words)
        st.pydeck_chart(skeleton.tree_view(tree, paths, "limbs"), height=maps.CLOUD_HEIGHT_PX, key=f"audit_{audit.key}")
    with side:
        st.dataframe(converted(cuts)[list(columns)], column_config=columns, hide_index=True)
        if pd.notna(audit.pruning_id):
            st.page_link(
                widgets.page("pruning"), label="Its pruning's score", query_params={"pruning": audit.pruning_id}
            )
