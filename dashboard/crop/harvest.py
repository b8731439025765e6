"""The forecast, the season's dates, and how earlier forecasts did."""

from datetime import date
from functools import partial
from typing import Any

import pandas as pd
import streamlit as st
from streamlit.column_config import NumberColumn

from dashboard import crop_data, data, editing, widgets
from dashboard.crop import pieces
from dashboard.units import converted, unit
from engine.names import Export
from scheduler.crop import summary
from scheduler.crop.block_crop import BlockCrop, Forecast
from scheduler.crop.facts import tell_of_season
from scheduler.crop.summary import Step
from scheduler.farm import Farm

DAYS = {"full_bloom": "Full bloom", "thinned": "Thinned on", "harvest": "Harvest, planned or real"}


def forecast(farm: Farm, found: BlockCrop) -> None:
    if isinstance(found.forecast, Forecast):
        with st.container(horizontal=True):
            for label, amount in summary.amounts(found, pieces.is_us()).items():
                pieces.estimate_card(label, amount, summary.UNCALIBRATED * (found.calibration is None))
        st.caption(
            f"{summary.rounded(found.fruit.value)} fruit of {unit('g').text(found.forecast.mean_g)} at harvest, less "
            f"{1 - found.settings.picked_share:.0%} that drop: {unit('kg').text(found.forecast.kg.value)}."
        )
    pieces.show_caveats(found, *Step)
    if words := summary.harvest_text(found, pieces.is_us()):
        st.info(words)
    _season(farm, found)
    if isinstance(found.forecast, Forecast) and found.forecast.fruit_g is not None:
        with pieces.line():
            st.subheader("Sizes at harvest", anchor=False)
            boxes = st.toggle("As box counts", pieces.is_us(), key="boxes", bind="query-params")
        if (shares := summary.class_shares(found, pieces.is_us(), boxes=boxes)) is not None:
            title = "Fruit in a bushel box" if boxes else unit("mm").title("Diameter")
            pieces.bars(
                pd.DataFrame({"name": shares.index, "value": shares.weight}), title, "Share of the weight", ".0%"
            )
    pieces.download(farm, found, Export.REPORT, ".pdf", "One-page report")
    _record(farm, found)


def _season(farm: Farm, found: BlockCrop) -> None:
    visit, weight = found.round, unit("kg")
    span = date(visit.season - 1, 1, 1), date(visit.season, 12, 31)
    with st.form(f"season_{visit.name}_{found.block.revision}"), pieces.line():
        facts: dict[str, Any] = {
            name: st.date_input(label, None if pd.isna(visit[name]) else visit[name], *span, width=170)
            for name, label in DAYS.items()
        }
        picked = None if pd.isna(visit.harvest_kg) else float(weight.of(visit.harvest_kg))
        picked = st.number_input(weight.title("Really picked"), 0.0, value=picked, step=1.0, format="%.0f", width=170)
        if editing.submit("Save", type="primary"):
            facts["harvest_kg"] = weight.to_metric(picked)
            widgets.attempt(partial(tell_of_season, farm, found.block["name"], visit.season, **facts), "Saved.")


def _record(farm: Farm, found: BlockCrop) -> None:
    rounds = data.ledger(farm).rounds_of(found.block.name, calibrated_first=True).drop_duplicates("season")
    if (picked := rounds[rounds.harvest_kg.notna()]).empty:
        return
    st.subheader("How the forecasts did", anchor=False)
    table = pd.DataFrame([summary.forecast_row(crop_data.crop_of(farm, key)) for key in picked.index])
    weights = {"forecast_kg": "Forecast", "low_kg": "From", "high_kg": "To", "harvest_kg": "Picked"}
    table = table.rename(columns={"kg": "forecast_kg", "kg_low": "low_kg", "kg_high": "high_kg"})
    columns: dict[str, Any] = {"season": NumberColumn("Season", format="%d"), "date": "Surveyed"}
    columns |= {key: unit("kg").column(name) for key, name in weights.items()}
    columns |= {"error_pct": NumberColumn("Error", format="%+.0f%%"), "notes": "Notes"}
    st.dataframe(converted(table[list(columns)]), column_config=columns, hide_index=True, placeholder="–")
