"""Yield map: a block's trees, coloured by their fruit."""

from functools import partial
from typing import Any

import pandas as pd
import streamlit as st
from streamlit.column_config import NumberColumn

from dashboard import data, maps, widgets
from dashboard.colours import MEASURES, legend_html
from dashboard.layer_data import trees_url
from dashboard.widgets import figure
from scheduler.exports import trees_csv
from scheduler.farm import Farm

TREE_COLUMNS: dict[str, Any] = {
    "number": NumberColumn("Tree", format="%d"),
    "fruit_count": NumberColumn("Fruit"),
    "fruit_diameter_mm": NumberColumn("Fruit size, mm", format="%.0f"),
    "height_m": NumberColumn("Height, m", format="%.1f"),
    "trunk_diameter_mm": NumberColumn("Trunk, mm", format="%.0f"),
    "date": "Scanned",
    "scan": "Scan",
}
BLOCK_COLUMNS: dict[str, Any] = {
    "name": "Block",
    "trees": "Trees",
    "counted": "Trees counted",
    "fruit": NumberColumn("Fruit seen", format="localized"),
    "per_tree": NumberColumn("Fruit a tree", format="%.0f"),
    "size_mm": NumberColumn("Fruit size, mm", format="%.0f"),
}


def show(farm: Farm) -> None:
    blocks = data.all_blocks(farm)
    heading = st.container(horizontal=True, vertical_alignment="bottom")
    heading.title("Yield map", anchor=False)
    widgets.work_in_progress(farm, blocks)
    if blocks.empty:
        if farm.is_demo:
            st.write("The first row is being simulated and counted. Its trees will appear here in about a minute.")
        else:
            widgets.first_steps()
        return

    with heading:
        block_id = widgets.choose("Block", "block", blocks.name.to_dict(), blocks.index[0], width=240)
        shown = st.segmented_control(
            "Colour by", list(MEASURES), default="Fruit count", required=True, key="colour", bind="query-params"
        )
    revision, measure = blocks.revision[block_id], MEASURES[shown]
    trees, totals = data.block_trees(farm, block_id, revision), data.block_totals(farm, blocks)
    _totals(totals.loc[block_id])
    _unowned_fruit(farm, block_id)
    if trees.empty:
        return

    with st.container(border=True):
        deck = maps.tree_map(trees, trees_url(block_id, revision, measure.column))
        clicked = st.pydeck_chart(deck, height=maps.MAP_HEIGHT_PX, on_select="rerun", key=f"map_{block_id}")
        st.html(legend_html(measure, trees[measure.column]))
    if picked := clicked.selection["objects"].get("trees"):
        widgets.open_tree(picked[0]["id"])
    st.caption(
        "Tap a tree to open it. Counts are of the fruit that the scan could see; leaves always hide some."
        + " Scans with no map position are laid out one below another, to scale." * bool(trees.lon.isna().any())
    )
    _tree_table(farm, trees, blocks.name[block_id])
    if len(blocks) > 1:
        st.subheader("All blocks", anchor=False)
        st.dataframe(totals, column_config=BLOCK_COLUMNS, hide_index=True, placeholder="–")


def _totals(block: "pd.Series[float]") -> None:
    with st.container(horizontal=True):
        st.metric("Fruit seen", figure(block["fruit"]), border=True)
        st.metric("Trees counted", f"{block['counted']:,} of {block['trees']:,}", border=True)
        st.metric("Fruit a tree", figure(block["per_tree"]), border=True)
        st.metric("Fruit size", figure(block["size_mm"], "mm"), border=True)


def _unowned_fruit(farm: Farm, block_id: int) -> None:
    if count := data.unowned_fruit(farm, block_id):
        label = f"{count:,} more fruit hang where no tree could be made out. See them in their scans"
        st.page_link(widgets.page("scans"), label=label, icon=":material/info:")


def _tree_table(farm: Farm, trees: pd.DataFrame, block: str) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.subheader("Trees", anchor=False)
        st.download_button("Download CSV", partial(trees_csv, farm, block), "trees.csv", "text/csv")
    table = trees.assign(number=trees.tree.astype(int))[list(TREE_COLUMNS)]
    ticked = st.dataframe(
        table,
        column_config=TREE_COLUMNS,
        hide_index=True,
        placeholder="–",
        on_select="rerun",
        selection_mode="single-row",
    )
    if rows := ticked.selection["rows"]:
        widgets.open_tree(trees.id.iloc[rows[0]])
