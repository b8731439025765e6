"""Pruning plan: how much each tree needs, what to cut and why, the block's rules, and the crew's sheet."""

from datetime import date

import pandas as pd
import streamlit as st

from dashboard import data, widgets
from dashboard.plans import forms
from dashboard.plans.crew import show_crew
from dashboard.plans.learning import show_learning
from dashboard.plans.needs import UNSCANNED, needs, pulse, show_needs
from dashboard.plans.one_tree import show_plan
from dashboard.wording import plain
from db import plans
from engine.errors import PomariumError
from engine.names import Stage
from scheduler.farm import Farm
from scheduler.plans.listing import best_views
from scheduler.plans.marking import open_plan
from scheduler.words import day_text

TABS = ["Block", "Tree", "Rules", "Crew", "Learning"]


def show(farm: Farm) -> None:
    shown, surveys = pulse(farm), data.all_surveys(farm).query("source == 'scan' and not withdrawn")
    heading = st.container(horizontal=True, vertical_alignment="bottom")
    heading.title("Pruning plan", anchor=False)
    _follow(farm, shown)
    if surveys.empty:
        widgets.first_steps()
        return
    blocks, tree = data.all_blocks(farm), widgets.linked_tree(farm)
    usual = surveys.sort_values("stage", key=lambda stage: stage == Stage.DORMANT, kind="stable").block_id.iloc[-1]
    with heading:
        names = blocks.name[blocks.index.isin(surveys.block_id)].to_dict()
        home = tree.block_id if tree is not None and tree.block_id in names else usual
        block = blocks.loc[widgets.choose("Block", "block", names, home, width=220)]
        days: dict[date | str, str] = {x: day_text(x) for x in surveys.day[surveys.block_id == block.name][::-1]}
        chosen = widgets.choose("Scans", "day", {"last": "The latest"} | days, "last", width=160)
    day = chosen if isinstance(chosen, date) else None
    if pd.isna(block.system):
        st.write("What to cut depends on the training system, so nothing is planned until you give it.")
        forms.ask_system(farm, block)
        return
    whole, one, rules, crew, _ = tabs = st.tabs(TABS, key="tab", bind="query-params", on_change="rerun")
    with next(tab for tab in tabs if tab.open):
        if whole.open:
            if picked := show_needs(farm, block.name, day):
                widgets.go_to("plan", block=block.name, day=chosen, tab="Tree", tree=picked)
        elif one.open:
            _one_tree(farm, block.name, day, None if tree is None else tree.name)
        elif rules.open:
            forms.edit_rules(farm, block)
        elif crew.open:
            show_crew(farm, block, needs(farm, block.name, day, shown).dropna(subset="stamp"), day)
        elif picked := show_learning(farm, needs(farm, block.name, day, shown).dropna(subset="stamp")):
            widgets.go_to("plan", block=block.name, day=chosen, tab="Tree", tree=picked)


@st.fragment(run_every=widgets.REFRESH_S)
def _follow(farm: Farm, shown: object) -> None:
    """Forms and the tree are left alone until their next use, so that nothing moves under the hand."""
    live = st.session_state.get("tab", TABS[0]) in (TABS[0], TABS[-1])
    if pulse(farm) != shown and (live or st.session_state.pop("waits", 0)):
        st.rerun()
    if len(jobs := data.unfinished_jobs(farm).query("status != 'failed'")):
        st.progress(jobs.progress.max(), f"Working on {plain(jobs.title[jobs.progress.idxmax()])}")


def _one_tree(farm: Farm, block_id: int, day: date | None, tree_id: int | None) -> None:
    walk = data.block_trees(farm, data.revisions(farm, [block_id]))
    if walk.empty:
        return
    if tree_id not in walk.index:  # The one that needs most. It is put in the address, or a change would swap it.
        st.query_params["tree"] = tree_id = needs(farm, block_id, day, pulse(farm)).removed.fillna(-1).idxmax()
    at = int(walk.index.get_loc(tree_id))
    view = best_views(data.ask(farm, plans.listed, block_id, [tree_id := walk.index[at]]), day)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        scanned = f", scanned {day_text(view.day.iloc[0])}" if len(view) else ""
        st.subheader(f"Tree {plain(walk.name[tree_id])}{scanned}", anchor=False)
        for label, icon, step in (("Previous", "chevron_left", -1), ("Next", "chevron_right", 1)):
            other = {"tree": walk.index[(at + step) % len(walk)]}
            st.button(label, icon=f":material/{icon}:", on_click=st.query_params.update, args=(other,))
        if st.button("Its page", icon=":material/park:"):
            widgets.go_to("tree", tree=tree_id)
    why = view.why_none.iloc[0] if len(view) else UNSCANNED
    try:
        if pd.notna(why):
            raise PomariumError(f"This tree has no plan. {why}")
        now = open_plan(farm, tree_id, view.skeleton.iloc[0])
    except PomariumError as error:
        st.info(plain(str(error)))
        st.session_state["waits"] = True
    else:
        show_plan(farm, now)
