"""Hand counts: choose the trees, print the sheet, and type the counts, on a phone if need be."""

from datetime import date, timedelta
from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

from dashboard import data, deeds, editing, widgets
from dashboard.crop import pieces
from dashboard.units import unit
from dashboard.wording import plain
from engine.crop.calibration import LEAST_HAND_COUNTS
from engine.crop.rounds import days_apart
from engine.errors import PomariumError
from engine.names import Export
from scheduler.crop.block_crop import BlockCrop
from scheduler.crop.hand_counts import delete_hand_counts, draw_trees, save_hand_counts, sheet_of
from scheduler.crop.summary import Step
from scheduler.details import EARLIEST, Details
from scheduler.farm import Farm
from scheduler.orchard.corrections import MOST_FRUIT

GROWN = 1.2  # times the trees that the lot was drawn from


def hand_counts(farm: Farm, found: BlockCrop) -> None:
    sheet = data.ask(farm, sheet_of, found)
    chosen, locked = sheet[sheet.seed.notna()], not editing.may_edit()
    if chosen.empty and not found.calibration:
        st.write(
            f"Leaves hide fruit from any scan. Count {found.settings.hand_counts} trees by hand, within a few days and "
            "before any thinning or picking, and every figure for this survey is corrected by them."
        )
        if editing.button("Choose the trees", type="primary"):
            widgets.attempt(partial(draw_trees, farm, found))
    if len(chosen) and found.counted > GROWN * chosen.among.max():
        st.warning("More trees have been scanned since these were chosen. Choose anew, so that all have their chance.")
    with pieces.line():
        day = st.date_input(
            "Counted on", _usual_day(found), EARLIEST, date.today() + timedelta(1), width=140, disabled=locked
        )
        if len(sheet):
            pieces.download(farm, found, Export.HAND_COUNTS, ".pdf", "Print the sheet")
    with st.container(horizontal=True):
        for tree in sheet.itertuples():
            key, now = f"hand_{tree.Index}", None if pd.isna(tree.hand_count) else int(tree.hand_count)
            if st.session_state.get(key) != now:  # Setting it each time would wipe what is being typed.
                st.session_state[key] = now
            typed = partial(_typed, farm, found, tree.Index, day, key)
            st.number_input(plain(tree.name), 0, MOST_FRUIT, None, key=key, on_change=typed, width=150, disabled=locked)
    if len(sheet):
        _progress(farm, found, sheet)
    if editing.may_edit():
        with st.expander("Another tree, or a file"):
            _other_ways(farm, found, day)
    stored(farm, found.block.name)


def _usual_day(found: BlockCrop) -> date:
    """Today, unless that is too late for this survey."""
    survey = found.round.to_frame().T.assign(day=found.round["last"])
    return found.round["last"] if days_apart(pd.Series(date.today(), survey.index), survey).hasnans else date.today()


def _typed(farm: Farm, found: BlockCrop, tree_id: int, day: date, key: str) -> None:
    """Each is stored as it is typed, since a phone loses its connection between the rows."""
    old = data.ledger(farm).used_in(found.round.name).query("tree_id == @tree_id")
    if (count := st.session_state[key]) is None:
        deeds.do(partial(delete_hand_counts, farm, old.index))
        return
    day = max(old.day, default=day)  # A count that is put right keeps its day.
    try:
        st.session_state["hand_said"] = _save(farm, found, found.trees.name[tree_id], day, count)
    except PomariumError as error:
        st.session_state["hand_said"] = str(error)


def _save(farm: Farm, found: BlockCrop, tree: str, day: date, count: int | None) -> str:
    typed = pd.DataFrame([{"block": found.block["name"], "tree": tree, "date": day, "hand_count": count}])
    return deeds.do(partial(save_hand_counts, farm, typed))


def _progress(farm: Farm, found: BlockCrop, sheet: pd.DataFrame) -> None:
    done, said = f"{sheet.hand_count.count()} of {len(sheet)} counted.", st.session_state.pop("hand_said", "")
    if said and ("not used" in said or not said.startswith("Stored")):
        st.warning(plain(said))
    if each := found.calibration:
        st.success(f"{done} There are {each.ratio:.2f} fruit for each one seen.")
    else:
        st.info(f"{done} Each is saved as you type it. Calibration starts at {LEAST_HAND_COUNTS}.")
    with st.container(horizontal=True, vertical_alignment="center"):
        pieces.step_link(found, Step.FORECAST, "Forecast")
        pieces.step_link(found, Step.THINNING, "Thinning list")
    if editing.button("Choose anew", icon=":material/casino:", help="The counts so far are kept."):
        widgets.attempt(partial(draw_trees, farm, found))


def _other_ways(farm: Farm, found: BlockCrop, day: date) -> None:
    with st.form("another", clear_on_submit=True, border=False), pieces.line():
        tree = st.text_input("Tree", placeholder="R3-T12", width=140)
        count = st.number_input("Fruit", 0, MOST_FRUIT, None, width=140)
        if st.form_submit_button("Add"):
            widgets.attempt(lambda: st.session_state.update(hand_said=_save(farm, found, tree, day, count)), "Stored.")
    with st.form("hand_file", clear_on_submit=True, border=False):
        files = widgets.table_uploader("A table with block, tree, date and hand_count", accept_multiple_files=True)
        if st.form_submit_button("Import") and files:
            widgets.import_files(farm, files, Details(""))
            st.form_submit_button("Show the new figures")


def stored(farm: Farm, block_id: int) -> None:
    known = data.ledger(farm).hand_counts
    if (own := known[known.block_id == block_id][::-1]).empty:
        return
    columns: dict[str, Any] = {
        "day": "Day",
        "tree": "Tree",
        "hand_count": "By hand",
        "detected": unit("").column("Seen"),
    }
    unused = int(own.unused.count())
    with st.expander(f"All of this block's hand counts{f' ({unused} not used)' * (unused > 0)}"):
        key = widgets.pick_row(own, columns | {"unused": "Not used, since"}, key=f"hand_{hash(tuple(own.index))}")
        if editing.button("Delete the ticked one", disabled=key is None, icon=":material/delete:"):
            widgets.attempt(partial(delete_hand_counts, farm, [key]), "Deleted.")
