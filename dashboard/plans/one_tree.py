"""One tree's plan: its cuts in 3D, what they do to light and crop, and a person's changes to them."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st
from streamlit.column_config import CheckboxColumn, TextColumn

from dashboard import deeds, editing, maps
from dashboard.colours import legend_html
from dashboard.plans import skeleton
from dashboard.plans.skeleton import CUT, DEAD, KEPT, LEARNED_CUT, LEARNED_KEPT, LIGHT, PALE, WAITS, WOOD, Colour
from dashboard.units import Unit, converted, figure, unit
from dashboard.wording import plain
from engine.errors import PomariumError
from engine.names import Standing
from engine.pruning.choosing import Mark
from engine.pruning.faults import heights_m
from engine.pruning.plan import Plan
from scheduler.farm import Farm
from scheduler.plans.marking import Marked, clear_marks, going, mark_limb
from scheduler.plans.sheets import ACTIONS, reasons

VIEWS, TOOLS = ["Cuts", "Light before", "Light after"], ["Keep or cut", "Mark dead"]
SURENESS = "By how much of the wood is in view, and how clean the scan is. Bare trees seen from both sides do best."
Marker = Callable[[int, Mark | None], None]


def show_plan(farm: Farm, now: Marked) -> None:
    where, limbs = (farm, now.view.tree_id, now.view.skeleton), _limbs(now)

    def mark(limb_id: int, choice: Mark | None) -> None:
        _change(partial(mark_limb, *where, limb_id, choice))

    _figures(now.plan)
    drawing, side = st.columns([1, 1])
    with drawing, st.container(border=True):
        _drawing(now, limbs, mark)
    with side:
        if refused := st.session_state.pop("refused", None):
            st.error(plain(refused))
        for warning in now.warnings:
            st.warning(plain(warning))
        if now.inputs.spent and not now.inputs.guessed:
            st.info(f"It has lost {now.inputs.spent:.0%} of its wood this year already, which counts towards the cap.")
        if now.plan.tree.in_leaf:
            st.caption("It is in leaf, so this is summer pruning: water sprouts and shoots that shade fruit.")
        for limb in limbs[limbs.action.notna()].sort_values("height_m", ascending=False).itertuples():
            st.markdown(
                f"**{limb.action}:** limb {limb.Index}, {unit('m').text(limb.height_m)} up, {limb.side}. {limb.why}"
            )
        if now.plan.cuts.empty:
            st.write("No cuts.")
        if now.inputs.version:
            _departures(limbs)
        if now.inputs.marks:
            editing.button("Undo my choices on this tree", on_click=_change, args=(partial(clear_marks, *where),))
    _table(limbs, mark)


def _departures(limbs: pd.DataFrame) -> None:
    departing = limbs[limbs.departure.notna()].sort_values("height_m", ascending=False)
    if departing.empty:
        st.caption("On this tree the learned plan is the same as the rules'.")
        return
    with st.container(border=True):
        st.markdown("**Where the learned plan departs from the rules**")
        for limb in departing.itertuples():
            where = f"Limb {limb.Index}, {unit('m').text(limb.height_m)} up"
            st.markdown(f"{where}, {'goes' if limb.cut else 'stays'}. {limb.departure}")


def _change(change: Callable[[], None]) -> None:
    """As a callback, so that the page is drawn once. Widgets named for the turn forget what was picked in them."""
    st.session_state["turn"] = st.session_state.get("turn", 0) + 1
    try:
        deeds.do(change)
    except PomariumError as error:
        st.session_state["refused"] = str(error)


def _limbs(now: Marked) -> pd.DataFrame:
    """Indexed by limb id."""
    plan, tree, us = now.plan, now.plan.tree, st.session_state["settings"].us_units
    cuts, waiting = plan.cuts.drop_duplicates("limb_id").set_index("limb_id"), plan.deferred.set_index("limb_id")
    table = tree.limbs().set_index("limb_id").assign(cut=going(plan), protected=plan.protected)
    table["height_m"] = cuts.height_m.reindex(table.index).fillna(pd.Series(heights_m(tree, tree.base_m), table.index))
    table["mark"], table["waits"] = pd.Series(now.choices, dtype="str"), table.index.isin(waiting.index)
    why = {key: f"Waits for another year. {x}" for key, x in zip(waiting.index, reasons(waiting, us=us), strict=True)}
    table["departure"] = pd.Series(plan.departures, dtype="str")
    why |= plan.departures
    why |= dict.fromkeys(table.index[table.cut], "It goes with the limb that bears it.")
    why |= dict.fromkeys(table.index[table.protected], "Protected: never cut.")
    why |= dict.fromkeys(table.index[table.mark == Mark.KEEP], "Marked to be kept.")
    why |= dict(zip(cuts.index, reasons(cuts, us=us), strict=True))
    table = table.assign(why=pd.Series(why, dtype="str"), action=cuts.action.map(ACTIONS), side=cuts.side)
    return table.assign(why=table.why.fillna(""), dead=table.mark == Mark.DEAD)


def _figures(plan: Plan) -> None:
    row, tree = plan.summary(), plan.tree
    lit = " → ".join(figure(100 * row[name]) for name in ("lit_share_before", "lit_share_after"))
    shown = {
        "Cuts": (row["cuts"], f"{row['deferred']} more must wait for another year."),
        "Wood removed": (figure(100 * row["removed_share"], "%"), "By cross-section, against the limbs on the trunk."),
        "Light gained": (figure(100 * row["light_gain"], "%"), "On the leaves that stay, with the neighbours pruned."),
        "Well lit": (f"{lit}%", "Of the leaf area, the share with 30% of full sun, before and after."),
        "Crop lost": (figure(100 * row["crop_lost_share"], "%"), f"Of the fruit{'' if tree.in_leaf else 'ing wood'}."),
        "Sureness": (row["sureness"].capitalize(), SURENESS),
    }
    with st.container(horizontal=True):
        for label, (value, meaning) in shown.items():
            st.metric(label, value, help=meaning, border=True, width="content")


def _drawing(now: Marked, limbs: pd.DataFrame, mark: Marker) -> None:
    plan, tree, key = now.plan, now.plan.tree, f"limbs_{now.view.skeleton}"
    with st.container(horizontal=True):
        view = st.segmented_control("Show", VIEWS, default=VIEWS[0], required=True, key="show", bind="query-params")
        tool = editing.may_edit() and st.segmented_control(
            "A click on a limb will", TOOLS, default=TOOLS[0], required=True
        )
    staying, leaving = zip(*map(_colours, limbs.itertuples()), strict=True)
    colours: list[Colour | None] = [
        staying[limb] if not taken else None if view == "Light after" else leaving[limb]
        for limb, taken in zip(tree.node_limb, plan.taken, strict=False)
    ]
    words = [f"Limb {x.Index}, {unit('mm').text(x.diameter_mm)}\n{x.why}" for x in limbs.itertuples()]
    spots = None
    if view == VIEWS[0]:
        learned = {"learned to cut": LEARNED_CUT, "learned to leave": LEARNED_KEPT} if plan.departures else {}
        st.html(skeleton.key_html({"cut": CUT, "waits a year": WAITS, "kept by you": KEPT, "dead": DEAD} | learned))
    else:
        colours = [colour and PALE for colour in colours]
        light = plan.light_before if view == "Light before" else plan.light_after
        spots = skeleton.light_spots(tree, light, (plan.leaf_area_m2 > 0) & np.isfinite(light))
        scale = pd.DataFrame({"light": [0.0], "status": Standing.COUNTED, "doubtful": False})
        st.html(legend_html(LIGHT, scale, Unit(""), ""))
    layer = f"limbs_{st.session_state.get('turn', 0)}"

    def clicked() -> None:
        for path in st.session_state[key].selection["objects"].get(layer, []):
            limb = limbs.loc[path["limb"]]
            mark(path["limb"], _choice("dead" if tool == TOOLS[1] else "cut", limb))

    deck = skeleton.tree_view(tree, skeleton.limb_paths(tree, colours, words), layer, spots)
    st.pydeck_chart(deck, height=maps.CLOUD_HEIGHT_PX, on_select=clicked if tool else "ignore", key=key)
    st.caption("Drag to turn it. Scroll or pinch to zoom.")


def _colours(limb: Any) -> tuple[Colour, Colour]:
    """Of the part of a limb that stays, and of the part that goes."""
    if limb.dead:
        return DEAD, DEAD
    if pd.notna(limb.departure):
        return WOOD if limb.cut else LEARNED_KEPT, LEARNED_CUT
    return KEPT if limb.mark == Mark.KEEP else WAITS if limb.waits else WOOD, CUT


def _choice(box: str, limb: pd.Series) -> Mark | None:
    """The mark that turns over one of a limb's two boxes."""
    if box == "dead":
        return None if limb.dead else Mark.DEAD
    return Mark.KEEP if limb.cut else Mark.CUT


def _table(limbs: pd.DataFrame, mark: Marker) -> None:
    shown = limbs[limbs.order > 0].sort_values(["order", "height_m"]).rename_axis("limb")
    key = f"limb_table_{st.session_state.get('turn', 0)}"

    def ticked() -> None:
        for row, boxes in st.session_state[key]["edited_rows"].items():
            for box in boxes:
                mark(int(shown.index[int(row)]), _choice(box, shown.iloc[int(row)]))

    columns = {
        "limb": "Limb",
        "cut": CheckboxColumn("Cut"),
        "dead": CheckboxColumn("Dead"),
        "parent_id": "On limb",
        "height_m": unit("m").column("Height"),
        "diameter_mm": unit("mm").column("Thick"),
        "length_m": unit("m").column("Length"),
        "angle_deg": unit("").column("From upright, °"),
        "why": TextColumn("Why", width=720),
    }
    table, fixed = converted(shown).reset_index()[list(columns)], [x for x in columns if x not in ("cut", "dead")]
    st.data_editor(
        table,
        column_config=columns,
        disabled=not editing.may_edit() or fixed,
        hide_index=True,
        key=key,
        on_change=ticked,
    )
