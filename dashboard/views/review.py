"""Review: files that wait to be placed, and trees whose figures are in doubt."""

import streamlit as st

from dashboard import data, editing, widgets
from dashboard.placement import placement
from dashboard.wording import FLAGS, day_text, plain
from db import captures, surveys
from scheduler.farm import Farm

COLUMNS = {"block": "Block", "name": "Tree", "day": "Surveyed", "count": "Count", "why": "Why"}


def show(farm: Farm) -> None:
    st.title("Review", anchor=False)
    pulse = data.pulse(farm)
    widgets.work_in_progress(farm, pulse)
    if waiting := pulse[2]:
        st.subheader("Where does this file belong?", anchor=False)
        files = data.ask(farm, captures.find_captures, waiting)
        labels = {file.id: f"{file.id}. {file.name}, {day_text(file.day)}" for file in files.itertuples()}
        chosen = widgets.choose("File", "file", labels, waiting[0])
        st.warning(f"{plain(files.question[chosen])} Its trees are in no total until it is placed.")
        if editing.may_edit():
            placement(farm, chosen)

    live = data.all_surveys(farm).query("not withdrawn")
    doubts = data.ask(farm, surveys.doubts).join(live, on="survey_id", how="inner")
    if len(doubts):
        st.subheader(f"Trees to look at: {len(doubts):,}", anchor=False)
        st.caption("Tick one to open it. There you can accept its figures, or correct them.")
        reasons = {flags: ". ".join(FLAGS[flag] for flag in flags.split()) for flags in doubts["flags"].unique()}
        table = doubts.assign(block=doubts.block_id.map(data.all_blocks(farm).name), why=doubts["flags"].map(reasons))
        if (
            row := widgets.pick_row(table.sort_values(["order", "tree_id"], ascending=[False, True]), COLUMNS)
        ) is not None:
            widgets.go_to("tree", tree=table.tree_id[row], survey=table.survey_id[row])
    elif not waiting:
        st.success("Nothing needs a look.")
