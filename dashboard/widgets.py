"""Pieces that several pages show."""

import re
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import PurePath
from typing import Any, TypeVar

import numpy as np
import pandas as pd
import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from dashboard import data, deeds, editing, maps
from dashboard.layer_data import points_url
from dashboard.units import unit
from dashboard.wording import plain
from db import trees
from db.models.system import Status
from engine.errors import PomariumError
from engine.names import DEFAULT_BLOCK, SCAN_FORMATS, System
from scheduler.details import Details
from scheduler.farm import Farm
from scheduler.importing import take_in
from scheduler.orchard.outlines import SHAPEFILE, bundle_shapefile
from scheduler.scans.intake import stored_scan
from scheduler.scores.asking import rescore_soon
from scheduler.tables.limits import MAX_BYTES

Key = TypeVar("Key")
REFRESH_S, EAGER_REFRESH_S, EAGER_S = 1.5, 0.35, 15
GREEN = "#2f6b3c"
TABLE_SUFFIXES = ".csv", ".tsv", ".txt", ".xlsx"


def page(name: str) -> Any:
    return st.session_state["pages"][name]


def go_to(name: str, **address: object) -> None:
    st.switch_page(page(name), query_params={key: str(value) for key, value in address.items()})


def wanted_id(name: str) -> int | None:
    """The id that the page's address names, if it is one."""
    text = st.query_params.get(name, "")
    return int(text) if re.fullmatch(r"[0-9]{1,15}", text) else None


def linked_tree(farm: Farm) -> pd.Series | None:
    """The tree that the page's address names, or the one that it was merged into."""
    found = data.ask(farm, trees.by_id, [wanted := wanted_id("tree") or 0])
    if wanted in found.index and pd.notna(found.merged_into[wanted]):
        found = data.ask(farm, trees.by_id, [wanted := found.merged_into[wanted]])
    return found.loc[wanted] if wanted in found.index else None


def training_system(label: str, known: object = None, **options: Any) -> System | None:
    names = {system: system.replace("-", " ").capitalize().replace("Ufo", "UFO") for system in System}
    index = next((index for index, system in enumerate(System) if system == known), None)
    return st.selectbox(label, System, index, names.__getitem__, **options)


def choose(label: str, name: str, labels: Mapping[Key, str], default: Key, **options: Any) -> Key:
    """A choice that is kept in the page's address, so that the view can be linked to."""
    wanted = st.query_params.get(name)
    st.session_state[f"chosen_{name}"] = next((key for key in labels if str(key) == wanted), default)

    def remember() -> None:
        st.query_params[name] = st.session_state[f"chosen_{name}"]

    return st.selectbox(
        label, labels, format_func=labels.__getitem__, key=f"chosen_{name}", on_change=remember, **options
    )


def choose_blocks(blocks: pd.DataFrame) -> tuple[int, ...]:
    """The same for any number of blocks. None chosen means all."""
    st.session_state["chosen_blocks"] = [key for key in blocks.index if str(key) in st.query_params.get_all("block")]

    def remember() -> None:
        st.query_params["block"] = st.session_state["chosen_blocks"]

    only = blocks.name.iloc[0] if len(blocks) == 1 else "All blocks"
    chosen = st.multiselect(
        "Blocks",
        blocks.index,
        format_func=blocks.name.get,
        key="chosen_blocks",
        on_change=remember,
        placeholder=only,
        width=260,
    )
    return tuple(sorted(chosen or blocks.index))


def block_name(blocks: Sequence[str], **options: Any) -> str | None:
    """With several, none is chosen for the user."""
    return st.selectbox(
        "Block (choose, or type a new name)",
        blocks or [DEFAULT_BLOCK],
        None if len(blocks) > 1 else 0,
        accept_new_options=True,
        **options,
    )


def table_uploader(label: str, kinds: Sequence[str] | None = TABLE_SUFFIXES, **options: Any) -> Any:
    return st.file_uploader(label, kinds, max_upload_size=MAX_BYTES >> 20, **options)


def attempt(change: Callable[[], object], done: str | None = None) -> None:
    """Make a change and draw the page anew, or say why it was refused."""
    try:
        deeds.do(change)
    except PomariumError as error:
        st.error(plain(str(error)))
    else:
        st.session_state["done"] = done
        st.rerun()


def import_files(farm: Farm, files: Sequence[UploadedFile], details: Details) -> None:
    """Take in each upload, and say what became of it."""
    for file in files:
        path = PurePath(file.name)
        beside = [each for each in files if PurePath(each.name).stem == path.stem]
        if path.suffix.lower() in SHAPEFILE[1:]:
            if not any(each.name.lower().endswith(".shp") for each in beside):
                st.error(plain(f"{file.name}: this is part of a shapefile. Upload it together with {path.stem}.shp."))
            continue
        try:
            content = (
                bundle_shapefile({each.name: each.getvalue() for each in beside})
                if path.suffix.lower() == ".shp"
                else file
            )
            receipt = deeds.do(partial(take_in, farm, content, replace(details, name=file.name)))
        except PomariumError as error:
            st.error(plain(str(error)))
            continue
        if receipt.job_id is not None:
            st.session_state["eager_until_s"] = time.monotonic() + EAGER_S
        if receipt.message:
            st.success(plain(f"{file.name}: {receipt.message}"))
        elif receipt.job_id is None and not receipt.moved and (stored := stored_scan(farm, receipt.sha256)):
            st.info(
                plain(f"{file.name} is already stored in {stored[0]['block'] or 'the records'}, so nothing changed.")
            )
    rescore_soon(farm)


def pick_row(table: pd.DataFrame, columns: dict[str, Any], **options: Any) -> Any:
    """A table with a box to tick on each row. Returns the ticked one's index, or None."""
    shown = st.dataframe(
        table[list(columns)],
        column_config=columns,
        hide_index=True,
        placeholder="–",
        on_select="rerun",
        selection_mode="single-row",
        **options,
    )
    return next((table.index[row] for row in shown.selection["rows"] if row < len(table)), None)


def first_steps() -> None:
    with st.container(border=True):
        st.subheader("No trees yet", anchor=False)
        if not editing.may_edit():
            st.write("They appear here once an editor has added a scan or a table of counts.")
            return
        st.write(
            f"Add a 3D scan of a row, saved as {SCAN_FORMATS}. pomarium finds the trees, counts the fruit on each, "
            "and draws them here. To look round first, run `pomarium demo`."
        )
        st.page_link(page("scans"), label="**Upload a scan**", icon=":material/upload:")
        st.page_link(page("surveys"), label="Or add a table of counts", icon=":material/table:")
        st.page_link(page("photos"), label="Or plan a tree's pruning from a photo", icon=":material/photo_camera:")


def work_in_progress(farm: Farm, shown: data.Pulse) -> None:
    """The queue's progress. Reruns the page when the records are no longer those `shown`."""
    eager = _is_eager()
    st.fragment(_progress, run_every=EAGER_REFRESH_S if eager else REFRESH_S)(farm, shown, eager)


def _is_eager() -> bool:
    """Whoever has just uploaded a file is watching for it."""
    return time.monotonic() < st.session_state.get("eager_until_s", 0)


def _progress(farm: Farm, shown: data.Pulse, eager: bool) -> None:
    if data.pulse(farm) != shown or eager != _is_eager():
        st.session_state.pop("eager_until_s", None)
        st.rerun()
    jobs = data.unfinished_jobs(farm)
    jobs = jobs[jobs.status != Status.FAILED].sort_values("status", kind="stable")  # running, then waiting
    if len(jobs):
        waiting = f", and {len(jobs) - 1} more to do" if len(jobs) > 1 else ""
        st.progress(jobs.progress.iloc[0], f"Working on {plain(jobs.title.iloc[0])}{waiting}")


def cloud(farm: Farm, capture_id: int, tree_number: int) -> None:
    """One tree in 3D, or the whole scan for number 0."""
    preview = data.preview_name(farm, capture_id)
    points, fruit_m = data.preview(farm, preview, tree_number)
    frame = st.container(border=True)
    with st.container(horizontal=True, vertical_alignment="center"):
        marked = len(fruit_m) > 0 and st.toggle("Ring the fruit", value=True)
        st.caption("Drag to turn it. Scroll or pinch to zoom.")
    view = maps.cloud_view(points["xyz_m"], fruit_m, points_url(preview, tree_number), unit("mm"), marked=marked)
    frame.pydeck_chart(view, height=maps.CLOUD_HEIGHT_PX, key=f"cloud_{capture_id}_{tree_number}")


def size_chart(sizes_mm: Sequence[float]) -> None:
    if not sizes_mm:
        return
    size = unit("mm")
    step = 5 if size.label == "mm" else 0.25
    steps = pd.Series(size.of(np.array(sizes_mm)) // step * step).value_counts()
    bars = pd.DataFrame({"from": steps.index, "to": steps.index + step, "Fruit": steps.to_numpy()})
    encoding = {
        "x": {"field": "from", "bin": {"binned": True, "step": step}, "title": size.title("Fruit diameter")},
        "x2": {"field": "to"},
        "y": {"field": "Fruit", "type": "quantitative", "axis": {"tickMinStep": 1}},
    }
    st.vega_lite_chart(bars, {"mark": {"type": "bar", "color": GREEN}, "encoding": encoding}, height=220)
