"""Forecast and thinning: one block, from its counts to its forecast and its thinning list."""

from datetime import date

import streamlit as st

from dashboard import crop_data, data, widgets
from dashboard.crop import choices, compare, counting, estimate, harvest, pieces, thinning
from scheduler.crop.summary import Step, span_text
from scheduler.farm import Farm

PARTS = {
    Step.ESTIMATE: estimate.estimate,
    Step.HAND_COUNTS: counting.hand_counts,
    Step.FORECAST: harvest.forecast,
    Step.THINNING: thinning.thinning,
    Step.COMPARE: compare.compare,
}


def show(farm: Farm) -> None:
    heading, pulse, ledger = pieces.line(), data.pulse(farm), data.ledger(farm)
    heading.title("Forecast and thinning", anchor=False)
    widgets.work_in_progress(farm, pulse)
    if ledger.blocks.empty:
        widgets.first_steps()
        return
    with heading:
        latest = ledger.rounds.sort_values(["last", "counted"]).block_id.tolist()[-1:] or ledger.blocks.index
        block_id = widgets.choose("Block", "block", ledger.blocks.name.to_dict(), latest[0], width=200)
        rounds = ledger.rounds_of(block_id)
        labels = {
            key: f"{span_text(each)}, {each.source}" for key, each in rounds.sort_values("order")[::-1].iterrows()
        }
        round_id = widgets.choose("Survey", "survey", labels, rounds.index[0], width=240) if labels else None
    block, tabs = (
        ledger.blocks.loc[block_id],
        st.tabs(list(map(str, Step)), key="tab", bind="query-params", on_change="rerun"),
    )
    step, tab = next(pair for pair in zip(Step, tabs, strict=True) if pair[1].open)
    with tab:
        if step is Step.SAMPLE:
            estimate.what_to_scan(block, data.block_trees(farm, data.revisions(farm, [block_id])), date.today().year)
        elif step is Step.SETTINGS:
            choices.settings(farm, block, ledger.settings[block_id])
        elif round_id is not None:
            PARTS[step](farm, crop_data.crop_of(farm, round_id))
        else:
            st.write("No survey has counted this block's fruit yet.")
            address = {"block": str(block_id), "tab": str(Step.SAMPLE)}
            st.page_link(widgets.page("crop"), label="See what to scan", icon=":material/route:", query_params=address)
            st.page_link(widgets.page("scans"), label="Upload a scan", icon=":material/upload:")
            counting.stored(farm, block_id)
