"""Yield map: the trees of some blocks in a season or a survey, and the change from another."""

from datetime import date
from typing import Any

import pandas as pd
import streamlit as st
from streamlit.column_config import NumberColumn

from dashboard import data, maps, widgets
from dashboard.colours import MEASURES, legend_html
from dashboard.layer_data import SATELLITE_STYLE, satellite_tiles, trees_url
from dashboard.units import converted, figure, unit
from dashboard.wording import STANDINGS, THINGS, day_text, survey_text
from db import captures
from engine.names import Stage
from scheduler.exports import as_csv, tree_table
from scheduler.farm import Farm
from scheduler.orchard.totals import block_totals
from scheduler.orchard.yields import View, latest_view, surveys_in
from scheduler.words import counted


def show(farm: Farm) -> None:
    pulse, blocks = data.pulse(farm), data.all_blocks(farm)
    heading = st.container(horizontal=True, vertical_alignment="bottom")
    heading.title("Yield map", anchor=False)
    widgets.work_in_progress(farm, pulse)
    if pulse[2]:
        label = f"{counted(len(pulse[2]), 'file')} to be placed, and in no total until then"
        st.page_link(widgets.page("review"), label=label, icon=":material/help:")
    if blocks.empty:
        if farm.is_demo:
            st.write("The first row is being simulated and counted. Its trees will appear here in about a minute.")
        else:
            widgets.first_steps()
        return

    with heading:
        block_ids = widgets.choose_blocks(blocks)
        surveys = data.all_surveys(farm).query("block_id in @block_ids")
        view, against = _choose_views(surveys)
    at, blocks, used = data.revisions(farm, block_ids), blocks.loc[list(block_ids)], surveys_in(surveys, view)
    trees = data.compared(farm, at, view, against)
    _unowned_fruit(farm, block_ids, used)
    if trees.empty:
        widgets.first_steps()
        return
    totals, things = block_totals(trees, blocks), THINGS[view.stage]
    _totals(totals.sum(min_count=1), things, against)
    if view.stage == Stage.FRUIT and trees["count"].count():
        label, address = "From these counts to a forecast and a thinning list", {"block": str(used.block_id.iloc[-1])}
        st.page_link(widgets.page("crop"), label=label, icon=":material/nutrition:", query_params=address)
    elif trees.canopy_volume_m3.count():
        st.page_link(widgets.page("canopy"), label="Canopy sizes, gaps and obstacles", icon=":material/forest:")
    url = trees_url(at, view, against, st.session_state["settings"].us_units)
    _map(trees, blocks, f"{url}&scores={trees.score.count()}_{trees.score.sum():.4f}", things, against)
    st.caption(_caption(trees, used))
    if len(blocks) > 1:
        _block_table(totals, blocks, things)
    _tree_table(farm, trees, blocks, view, against)


def _choose_views(surveys: pd.DataFrame) -> tuple[View, View | None]:
    live = surveys[~surveys.withdrawn].iloc[::-1]
    labels = {
        View(year): f"Crop of {year}" for year in sorted(set(live.season[live["rank"] > 0].tolist()), reverse=True)
    }
    labels |= {View.of(survey): survey_text(survey) for survey in live.itertuples()}
    if not labels:
        return View(), None
    view = widgets.choose("Show", "view", labels, latest_view(surveys), width=230)
    others: dict[Any, str] = {key: label for key, label in labels.items() if key != view and key.stage == view.stage}
    offered: dict[Any, str] = {"": "Nothing"} | others
    against: Any = widgets.choose("Compare with", "against", offered, "", width=230) if others else None
    return view, against or None


def _totals(total: pd.Series, things: str, against: View | None) -> None:
    change = (
        f"{total.change / total.before:+.0%} on the {total.both:,.0f} trees in both"
        if against and total.before > 0
        else None
    )
    with st.container(horizontal=True):
        st.metric(f"{things.capitalize()} seen", figure(total["count"]), change, border=True)
        st.metric(
            "Trees counted",
            f"{total.counted:,.0f} of {total.standing:,.0f}",
            help="Of those that stand: all that were planted, where a block says how many, less the missing.",
            border=True,
        )
        if total.missing:
            st.metric("Missing trees", figure(total.missing), border=True)
        st.metric(f"{things.capitalize()} a tree", figure(total["count"] / (total.counted or 1)), border=True)
        if total.sized > 0:
            st.metric("Fruit size", unit("mm").text(total.size_sum_mm / total.sized), border=True)


@st.fragment
def _map(trees: pd.DataFrame, blocks: pd.DataFrame, url: str, things: str, against: View | None) -> None:
    offered = [name for name, each in MEASURES.items() if name == "Count" or trees[each.column].notna().any()]
    first = "Change" if against and "Change" in offered else "Count"
    first = "Canopy" if "Canopy" in offered and not trees["count"].count() else first
    satellite = st.session_state["settings"].satellite and (trees.lon.notna() & ~trees.floating).any()
    with st.container(border=True):
        with st.container(horizontal=True, vertical_alignment="center"):
            key = "compared" if against else "colour"
            shown = st.segmented_control(
                "Colour by",
                offered,
                default=first,
                required=True,
                key=key,
                bind="query-params",
                label_visibility="collapsed",
            )
            st.html(legend_html(MEASURES[shown], trees, unit(MEASURES[shown].unit), things))
        deck = maps.tree_map(trees, blocks, url, list(MEASURES).index(shown), SATELLITE_STYLE if satellite else None)
        clicked = st.pydeck_chart(deck, height=maps.MAP_HEIGHT_PX, on_select="rerun", key=f"map_{list(blocks.index)}")
        if satellite and satellite_tiles()[1]:
            st.caption(f"Imagery: {satellite_tiles()[1]}")
    if picked := clicked.selection["objects"].get("trees"):
        _open(trees, picked[0]["i"])


def _open(trees: pd.DataFrame, tree_id: int) -> None:
    survey_id = trees.survey_id.get(tree_id)
    widgets.go_to("tree", tree=tree_id, **({"survey": int(survey_id)} if pd.notna(survey_id) else {}))


def _caption(trees: pd.DataFrame, used: pd.DataFrame) -> str:
    days = sorted(used.day[used.index.isin(trees.survey_id.dropna().unique())])
    notes = {
        "Tap a tree to open it.": True,
        f"Surveyed {' to '.join(map(day_text, dict.fromkeys(days[:1] + days[-1:])))}.": days,
        "A scan counts the fruit that it can see; leaves always hide some.": (used.source == "scan").any(),
        "Trees with no map position are set out below any others.": (trees.lon.isna() | trees.floating).any(),
    }
    return " ".join(note for note, applies in notes.items() if applies)


def _unowned_fruit(farm: Farm, block_ids: tuple[int, ...], used: pd.DataFrame) -> None:
    days = min(used.day, default=date.min), max(used.day, default=date.max)
    if count := data.ask(farm, captures.unowned_fruit, block_ids, *days):
        label = f"{count:,} more fruit hang where no tree could be made out. See them in their scans"
        st.page_link(widgets.page("scans"), label=label, icon=":material/info:")


def _block_table(totals: pd.DataFrame, blocks: pd.DataFrame, things: str) -> None:
    st.subheader("Blocks", anchor=False)
    columns: dict[str, Any] = {
        "name": "Block",
        "cultivar": "Cultivar",
        "count": unit("").column(f"{things.capitalize()} seen"),
        "per_tree": unit("").column("A tree"),
        "counted": unit("").column("Trees counted"),
        "coverage": NumberColumn("Coverage", format="%.0f%%"),
        "missing": unit("").column("Missing"),
        "size_mm": unit("mm").column("Fruit size"),
    }
    table = blocks.join(totals).assign(
        per_tree=totals["count"] / totals.counted,
        coverage=100 * totals.counted / totals.standing,
        size_mm=totals.size_sum_mm / totals.sized,
    )
    st.dataframe(converted(table[list(columns)]), column_config=columns, hide_index=True, placeholder="–")


def _tree_table(farm: Farm, trees: pd.DataFrame, blocks: pd.DataFrame, view: View, against: View | None) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.subheader("Trees", anchor=False)
        st.download_button(
            "Download CSV", lambda: as_csv(tree_table(farm, list(blocks.name), view)), "trees.csv", "text/csv"
        )
    columns: dict[str, Any] = {
        **({"block": "Block"} if len(blocks) > 1 else {}),
        "name": "Tree",
        "status": "Status",
        "count": THINGS[view.stage].capitalize(),
        **({"estimate": unit("").column("Estimate")} if trees.estimate.count() else {}),
        **({"change": NumberColumn("Change", format="%+d")} if against else {}),
        "fruit_diameter_mm": unit("mm").column("Fruit size"),
        "height_m": unit("m").column("Height"),
        "trunk_diameter_mm": unit("mm").column("Trunk"),
        "day": "Surveyed",
        "tags": "Tags",
    }
    table = converted(trees).assign(
        block=trees.block_id.map(blocks.name),
        status=trees.status.map(STANDINGS),
        tags=data.all_tags(farm).groupby("tree_id").tag.agg(", ".join),
    )
    if tree_id := widgets.pick_row(table, columns, key="trees"):  # Without a key, every row is hashed to name it.
        _open(trees, tree_id)
