"""One pruning: its verdict and why, its score over time, and each criterion before and after."""

import math
from functools import partial
from typing import Any

import streamlit as st

from dashboard import data, editing, widgets
from dashboard.scores import forms
from dashboard.scores.charts import measure_chart, score_chart
from dashboard.scores.listed import MARKS, VERDICTS, follow_scores, pulse
from dashboard.units import figure
from dashboard.wording import day_text, plain
from db import prunings, scores
from db.frames import records
from engine.scoring.names import Result, Verdict
from engine.scoring.update import OVER_PRUNED_CAP
from engine.scoring.verdict import CRITERIA
from scheduler.farm import Farm
from scheduler.orchard.canopies import removed_by
from scheduler.scores.cases import lacking
from scheduler.scores.outlook import Outlook, outlook_of
from scheduler.scores.prunings import judge_pruning
from scheduler.words import some_of

RESULTS: dict[str, str] = {
    Result.PASS: ":green-badge[✓ Pass]",
    Result.FAIL: ":red-badge[✕ Fail]",
    Result.UNKNOWN: ":gray-badge[○ Unknown]",
}
JUDGEMENTS = {"Effective": True, "Not effective": False}


def show(farm: Farm) -> None:
    shown, pruning_id = pulse(farm), widgets.wanted_id("pruning") or 0
    if (found := data.ask(farm, prunings.in_full, [pruning_id])).empty:
        st.title("Pruning", anchor=False)
        st.write("The pruning in this link is not in the records.")
        st.page_link(widgets.page("scores"), label="All prunings", icon=":material/arrow_back:")
        return
    blocks = data.all_blocks(farm)
    pruning = records(found.assign(block=found.block_id.map(blocks.name)))[0]
    _heading(pruning, data.ask(farm, removed_by, pruning["block_id"], pruning["tree_id"], pruning["day"]))
    follow_scores(farm, shown)
    if need := lacking(blocks).get(pruning["block_id"]):
        st.warning(f"{plain(pruning['block'])} is not scored until you give {need}.")
        st.page_link(widgets.page("blocks"), label="Open the block", query_params={"block": pruning["block_id"]})
    elif pruning["verdict"] and (outlook := outlook_of(farm, pruning["block_id"], pruning_id)):
        _verdict(pruning, outlook)
        _evidence(farm, pruning_id, pruning, outlook)
    else:
        st.info("It is being scored.")
    _judgement(farm, pruning_id, pruning["judgement"])
    if editing.may_edit():
        with st.expander("Change or delete this pruning"):
            forms.change(farm, pruning_id, pruning)


def _heading(pruning: dict[str, Any], canopy_share: float) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.title(f"Pruning of {plain(pruning['tree'] or pruning['block'])}", anchor=False)
        if pruning["tree_id"] and st.button("The tree", icon=":material/park:"):
            widgets.go_to("tree", tree=pruning["tree_id"])
        if st.button("All prunings", icon=":material/arrow_back:"):
            widgets.go_to("scores")
    removed = pruning["removed_share"] is not None and f"{pruning['removed_share']:.0%} of the wood removed"
    smaller = f"{canopy_share:.0%} of the canopy removed" if canopy_share > 0 else "the canopy is no smaller"
    canopy = not math.isnan(canopy_share) and f"{smaller}, by scans before and after"
    where = pruning["block"] if pruning["tree"] else "The whole block"
    facts = where, day_text(pruning["day"]), pruning["crew"], removed, canopy, pruning["notes"]
    st.caption(" · ".join(plain(fact) for fact in facts if fact))


def _verdict(pruning: dict[str, Any], outlook: Outlook) -> None:
    verdict, score, early = st.columns([4, 2, 3], border=True)
    with verdict:
        st.caption("Verdict")
        st.subheader(f":{MARKS[pruning['verdict']][1]}[{VERDICTS[pruning['verdict']]}]", anchor=False)
    with score:
        st.caption("Score" + ", rules only" * pruning["rules_only"] + ", by the evaluator" * pruning["learned"])
        st.subheader(figure(pruning["score"], digits=2), anchor=False)
    with early:
        st.caption("Early outlook")
        st.subheader(outlook.words.capitalize(), anchor=False)
        if not math.isnan(outlook.chance):
            source = "your own judgements" if outlook.refitted else "simulated seasons only"
            st.caption(f"{outlook.chance:.0%} on day {outlook.day}. Learned from {source}.")
    (st.warning if pruning["rests_on_air"] else st.write)(plain(pruning["why"]))
    if pruning["verdict"] == Verdict.OVER_PRUNED and (pruning["score"] or 0) > OVER_PRUNED_CAP:
        st.caption("The score shows how the canopy works of late, and rises as it grows back. The verdict stands.")
    if not pruning["sensed"]:
        st.info(
            "No sensors hung in this tree. Those that stand for a block score only a pruning of the whole block."
            if pruning["tree"]
            else "No sensors hung in this block's canopy or on its limbs."
        )


def _evidence(farm: Farm, pruning_id: int, pruning: dict[str, Any], outlook: Outlook) -> None:
    history = data.ask(farm, scores.history, pruning_id)
    if history.score.notna().any():
        score_chart(history)
    for column, criterion in zip(st.columns(len(CRITERIA), border=True), CRITERIA, strict=True):
        with column:
            st.markdown(f"**{criterion.capitalize()}** {RESULTS[pruning[criterion]]}")
            for measure in pruning["measures"]:
                if measure["criterion"] == criterion:
                    measure_chart(measure)
    sensors = f" Sensors: {plain(some_of(outlook.sensors, 20))}." * bool(outlook.sensors)
    st.caption(f"After is days 7 to 10, or the latest four until then. The dashed lines are the thresholds.{sensors}")
    with st.expander("Day by day"):
        st.dataframe(history, hide_index=True, placeholder="–")


def _judgement(farm: Farm, pruning_id: int, stored: str | None) -> None:
    now = Verdict(stored).capitalize() if stored else None
    chosen = st.segmented_control(
        "Your own judgement, from looking at the tree",
        JUDGEMENTS,
        default=now,
        disabled=not editing.may_edit(),
        key=f"judgement_{pruning_id}_{now}",
        help="It changes no verdict. The evaluator can be refitted to your judgements.",
    )
    if chosen != now:
        widgets.attempt(partial(judge_pruning, farm, pruning_id, JUDGEMENTS.get(chosen or "")), "Saved.")
