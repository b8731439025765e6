"""The Blocks page's tabs that change many trees at once."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st
from streamlit.column_config import CheckboxColumn, NumberColumn, TextColumn

from dashboard import data, widgets
from dashboard.sketch import sketch
from db import trees as stored
from scheduler.farm import Farm
from scheduler.orchard import corrections
from scheduler.orchard.blocks import renumber_block
from scheduler.orchard.naming import RowChange

COLUMNS: dict[str, Any] = {
    "now": TextColumn("Row now", disabled=True),
    "trees": NumberColumn("Trees", disabled=True),
    "row": TextColumn("New row", required=True, max_chars=20),
    "first_tree": NumberColumn("First tree", min_value=0, max_value=99_999, step=1, required=True),
    "reverse": CheckboxColumn("Count from the other end"),
}
ENDS = {"As now": [False, False], "From the other end": [True, True], "Turn every second row": [False, True]}


def numbering(farm: Farm, block: pd.Series) -> None:
    known = data.block_trees(farm, data.revisions(farm, [block.name]))
    if known.row.isna().all():
        st.write("This block has no rows yet.")
        return
    st.write(
        "Number the rows and trees as your own signs do. Each tree keeps its records, and later scans follow suit."
    )
    rows = known.groupby("row", sort=False).position.agg(trees="size", first_tree="min").reset_index(names="now")
    # The choices start afresh after a change, or a second click would turn the rows back again.
    at = f"{block.name}_{block.revision}"
    with st.container(horizontal=True, vertical_alignment="bottom"):
        first = st.number_input(
            "Number the rows from", 0, 99_999, None, placeholder="As now", width=180, key=f"first_{at}"
        )
        backwards = st.checkbox("Start at the other side", key=f"backwards_{at}")
        ends = st.selectbox("Trees", ENDS, width=220, key=f"ends_{at}")
        restart = st.checkbox("Start each row at 1", key=f"restart_{at}")
    names = rows.now.to_numpy() if first is None else (first + np.arange(len(rows))).astype(str)
    rows = rows.assign(row=names[:: -1 if backwards else 1], reverse=np.resize(ENDS[ends], len(rows)))
    rows = rows.assign(first_tree=1 if restart else rows.first_tree)
    key = f"rows_{at}_{first}_{backwards}_{ends}_{restart}"
    typed = st.data_editor(rows[list(COLUMNS)], column_config=COLUMNS, hide_index=True, key=key)
    if st.button("Renumber", type="primary"):
        changes = {each.now: RowChange(each.row, each.first_tree, each.reverse) for each in typed.itertuples()}
        widgets.attempt(partial(renumber_block, farm, block.name, changes), "Renumbered.")
    sketch(f"numbers_{block.name}", *_on_one_plan(farm, known, block))


def trees(farm: Farm, block: pd.Series) -> None:
    known = data.block_trees(farm, data.revisions(farm, [block.name]))
    st.subheader("Add a tree", anchor=False)
    st.write("Tap the place of a tree that the scans missed.")
    shown, outlines = _on_one_plan(farm, known, block)
    points = sketch(f"add_{block.name}_{block.revision}", shown, outlines, most=1)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.text_input("Its name", placeholder="By its place", width=200, key=f"added_{block.revision}")
        if st.button("Add the tree", type="primary", disabled=not points):
            widgets.attempt(
                partial(corrections.add_tree, farm, block.name, points[0], floating=outlines.empty, name=name), "Added."
            )

    st.subheader("Tag trees", anchor=False)
    with st.form(f"tag_{block.name}", border=False), st.container(horizontal=True, vertical_alignment="bottom"):
        tag = st.selectbox("Tag", dict.fromkeys([*data.all_tags(farm).tag, "polliniser"]), accept_new_options=True)
        rows = st.multiselect("Rows", known.row.dropna().unique(), placeholder="All")
        span = [st.number_input(label, value=None, step=1, width=110) for label in ("From tree", "To tree")]
        low, high = (-np.inf if span[0] is None else span[0]), (np.inf if span[1] is None else span[1])
        chosen = known.index[
            (known.row.isin(rows) | (not rows)) & known.position.between(low, high).fillna(span == [None, None])
        ].tolist()
        for label, change in (("Tag", "add"), ("Untag", "remove")):
            if st.form_submit_button(label):
                widgets.attempt(
                    partial(corrections.tag_trees, farm, chosen, **{change: [tag]}),
                    f"{label}ged {len(chosen):,} trees.",
                )

    if len(aside := data.ask(farm, stored.set_aside, block.name)):
        st.subheader("Removed and merged trees", anchor=False)
        with st.container(horizontal=True, vertical_alignment="bottom"):
            tree_id: int = st.selectbox(
                "Tree", list(aside.index), format_func=lambda key: f"{aside.name[key]} (no. {key})"
            )
            if st.button("Bring it back"):
                widgets.attempt(partial(corrections.restore_tree, farm, tree_id), "It is back.")


def _on_one_plan(farm: Farm, known: pd.DataFrame, block: pd.Series) -> tuple[pd.DataFrame, pd.DataFrame]:
    """What `sketch` shows: the block on the Earth, or on its own plan if most of its trees are there."""
    placed = known[known.lon.notna()]
    floating = placed.floating.mean() > 0.5
    return placed[placed.floating == floating], data.all_blocks(farm).loc[[] if floating else [block.name]]
