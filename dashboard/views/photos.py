"""Photos: pruning plans for growers with a camera and no scanner."""

import streamlit as st

from dashboard import data, editing, widgets
from dashboard.photos import show_one, upload
from db import photos
from scheduler.details import Details
from scheduler.farm import Farm


def show(farm: Farm) -> None:
    st.title("Photos", anchor=False)
    if editing.may_edit():
        _add(farm)
    if len(known := data.ask(farm, photos.find_photos)):
        show_one(farm, known)
    elif not editing.may_edit():
        st.write("There are no photos yet.")


def _add(farm: Farm) -> None:
    with st.container(horizontal=True):
        block = widgets.block_name(data.all_blocks(farm).name.tolist())
        tree = st.text_input("Tree (can be given later)", placeholder="R3-T12")
    if block:
        upload(farm, Details("", block, tree=tree.strip() or None))
    else:
        st.info("Choose a block, then add a photo of one of its trees.")
