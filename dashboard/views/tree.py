"""Tree: one tree in 3D with its fruit marked, and its figures."""

import pandas as pd
import streamlit as st

from dashboard import data, widgets
from dashboard.widgets import FLAG_WORDS, figure, plain
from scheduler.farm import Farm


def show(farm: Farm) -> None:
    blocks, wanted = data.all_blocks(farm), widgets.wanted_id("tree")
    tree = data.tree(farm, wanted) if wanted else None
    if tree is None:
        if "tree" in st.query_params:
            st.warning("The tree in this link is not in the records. Its scan may have been removed.")
        every = (data.block_trees(farm, block_id, revision) for block_id, revision in blocks.revision.items())
        tree = next((block.iloc[0] for block in every if len(block)), None)
    if tree is None:
        st.title("Tree", anchor=False)
        widgets.first_steps()
        return

    block = data.block_trees(farm, tree.block_id, blocks.revision[tree.block_id])
    place = block.id.searchsorted(tree.id)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.title(f"Tree {plain(tree.tree)}", anchor=False)
        if st.button("Previous", icon=":material/chevron_left:", disabled=bool(place == 0)):
            widgets.open_tree(block.id.iloc[place - 1])
        if st.button("Next", icon=":material/chevron_right:", disabled=bool(place >= len(block) - 1)):
            widgets.open_tree(block.id.iloc[place + 1])
        if st.button("Back to the map", icon=":material/map:"):
            st.switch_page(widgets.page("map"), query_params={"block": str(tree.block_id)})
    st.caption(f"{plain(tree.block)} · scanned {tree.date.day} {tree.date:%B %Y} · {plain(tree.scan)}")

    cloud, figures = st.columns([3, 2])
    with cloud:
        widgets.cloud(farm, tree.scan_id, tree.number)
    with figures:
        with st.container(horizontal=True):
            st.metric("Fruit seen", figure(tree.fruit_count), border=True)
            st.metric("Fruit size", figure(tree.fruit_diameter_mm, "mm"), border=True)
        with st.container(horizontal=True):
            st.metric("Height", figure(tree.height_m, "m", 1), border=True)
            st.metric("Trunk diameter", figure(tree.trunk_diameter_mm, "mm"), border=True)
        if pd.notna(tree.fruit_count):
            st.write(f"The block's average is {figure(block.fruit_count.mean())} fruit a tree.")
        for flag in tree["flags"].split():
            st.warning(f"{FLAG_WORDS[flag]}.")
        widgets.size_chart(data.fruit_sizes_mm(farm, tree.scan_id, tree.number))
