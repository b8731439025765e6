"""The Blocks page's tab for a block's own weights."""

from functools import partial

import pandas as pd
import streamlit as st

from dashboard import data, editing, widgets
from dashboard.wording import plain
from db import jobs
from db.models.system import Status
from scheduler.farm import Farm
from scheduler.scans import weights


def own_weights(farm: Farm, block: pd.Series) -> None:
    st.write(
        "If the counts here are off, correct a scan's `labelled.laz` in CloudCompare, and fine-tune on it with "
        "`pomarium train labelled.laz --out mine`. With the result, this block's stored scans are counted again, "
        "and so are its later ones. Names and corrections stay."
    )
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        if pd.isna(block.weights):
            st.write("It uses **the shipped weights**.")
        else:
            command = weights.header_of(weights.weights_file(farm, block.weights)).get("command", "")[:300]
            st.write(f"It uses **its own weights**, own-{block.weights[:8]}. {plain(command)}")
            if editing.button("Go back to the shipped weights"):
                widgets.attempt(partial(weights.use_shipped_weights, farm, block.name), "Its scans are being counted.")
    if editing.may_edit():
        with st.form(f"weights_{block.name}", clear_on_submit=True, border=False):
            file = st.file_uploader("haenet.safetensors", [".safetensors"], max_upload_size=weights.MOST_BYTES >> 20)
            if st.form_submit_button("Use these weights", type="primary") and file:
                widgets.attempt(partial(weights.offer_weights, farm, block.name, file, file.name))
    _refusal(farm, block.name)
    widgets.work_in_progress(farm, data.pulse(farm))


@st.fragment(run_every=widgets.REFRESH_S)
def _refusal(farm: Farm, block_id: int) -> None:
    trial = data.ask(farm, jobs.find_by_key, weights.trial_key(block_id))
    if trial and trial.status == Status.FAILED:
        st.error(plain(trial.message or ""))
