"""The upload of a photo, and a photo with its cuts. Both the Tree page and the Photos page show them."""

from dataclasses import replace
from functools import partial
from io import BytesIO

import pandas as pd
import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from dashboard import data, deeds, editing, widgets
from dashboard.plans.forms import edit_rules
from dashboard.plans.learning import show_learning
from dashboard.units import unit
from dashboard.wording import day_text, plain
from db import jobs, photos
from db.models.system import Status
from engine.errors import PomariumError
from engine.names import Export
from engine.trim import drawing
from engine.trim.photos import read_photo
from engine.trim.plans import PhotoPlan
from scheduler.details import Details
from scheduler.exporting.registry import export
from scheduler.exporting.scope import Scope
from scheduler.failures import can_try_again, dismiss_failure
from scheduler.farm import Farm
from scheduler.importing import take_in
from scheduler.photos.intake import correct_photo, keep_branches, picture_file, remove_photo, stored_photo
from scheduler.photos.planning import Planned, plan_stored
from scheduler.plans.rules import in_units, set_system
from scheduler.scans.intake import Receipt
from scheduler.words import counted

HOW = "Stand in the alley, with the whole tree upright and in the middle. A bare tree gives the fullest plan."
MOST_MB = 100


def tree_photos(farm: Farm, tree: pd.Series) -> None:
    if len(own := data.ask(farm, photos.find_photos, tree_id=int(tree.name))) or editing.may_edit():
        st.subheader("Photos", anchor="photos")
    if editing.may_edit():
        upload(farm, Details("", data.all_blocks(farm).name[tree.block_id], tree=tree["name"]))
    if len(own):
        show_one(farm, own)


def upload(farm: Farm, details: Details) -> None:
    """A photo is sent as soon as it is chosen. Asking for `image` lets a phone offer its camera."""
    key = f"photo_upload_{st.session_state.setdefault('photos_sent', 0)}"
    st.file_uploader(
        "Take or choose a photo, to see what to cut",
        ["image/jpeg", "image/png"],
        key=key,
        on_change=lambda: _send(farm, st.session_state[key], details),
        max_upload_size=MOST_MB,
    )
    st.caption(HOW)
    if told := st.session_state.pop("photo_told", None):
        st.warning(plain(told))
    if receipt := st.session_state.get("photo_receipt"):
        _follow(farm, receipt)


def _send(farm: Farm, file: UploadedFile | None, details: Details) -> None:
    if file is None:
        return
    st.session_state["photos_sent"] += 1  # This empties the box.
    try:
        st.session_state["photo_receipt"] = deeds.do(partial(take_in, farm, file, replace(details, name=file.name)))
    except PomariumError as error:
        st.session_state["photo_told"] = str(error)


@st.fragment(run_every=1)
def _follow(farm: Farm, receipt: Receipt) -> None:
    job = None if receipt.job_id is None else data.ask(farm, jobs.find, receipt.job_id)
    if job and job.status in jobs.OPEN:
        st.progress(job.progress, f"Finding the branches in {plain(job.title)}")
        return
    if job and can_try_again(farm, job):
        st.session_state["photo_told"] = f"{job.message} The photo is kept: try it again on the System page."
    elif job and job.status == Status.FAILED:
        st.session_state["photo_told"] = job.message
        dismiss_failure(farm, job.id)
    elif (photo := stored_photo(farm, receipt.sha256)) is not None:
        st.query_params["photo"] = photo.name
        if receipt.message:
            st.session_state["photo_told"] = receipt.message
        elif receipt.job_id is None and not receipt.moved:
            st.session_state["photo_told"] = f"This photo is already stored, under {whose(photo)}."
    st.session_state.pop("photo_receipt", None)
    st.rerun()


def whose(photo: pd.Series) -> str:
    return f"{photo.block}, " + ("no tree yet" if pd.isna(photo.tree) else f"tree {photo.tree}")


def show_one(farm: Farm, known: pd.DataFrame) -> None:
    labels = {x.Index: f"{day_text(x.day)} · {whose(x)} · {x.name}" for x in known.itertuples()}
    photo = known.loc[widgets.choose("Photo", "photo", labels, known.index[0])]
    planned, rgb = plan_stored(farm, photo), read_photo(picture_file(farm, photo.sha256))
    picture, words = st.columns([2, 3] if len(rgb) > rgb.shape[1] else [3, 2])
    picture.image(drawing.marked(rgb, planned.found, planned.plan), width="stretch", output_format="JPEG")
    with words:
        _reasons(farm, photo, planned)
        if editing.may_edit():
            _details(farm, photo, planned)


def _reasons(farm: Farm, photo: pd.Series, planned: Planned) -> None:
    if (plan := planned.plan) is None:
        st.info(f"The branches are traced. To plan the cuts, say how the trees of {plain(photo.block)} are trained.")
        if not editing.may_edit():
            return
        if system := widgets.training_system("Training system"):
            widgets.attempt(partial(set_system, farm, int(photo.block_id), system))
        return
    write, cuts, waiting = in_units(st.session_state["settings"].us_units), len(plan.cuts), len(plan.plan.deferred)
    if cuts:
        st.write(f"**{counted(cuts, 'cut')}**, taking {plan.plan.removed_share:.0%} of the wood. {drawing.KEY}")
        st.write("\n".join(drawing.reasons(plan, write)))
    else:
        st.write(drawing.NO_CUTS)
    if waiting:
        st.write(f"{waiting} more must wait for another year, to keep within the limits.")
    for note in (*planned.notes, *plan.plan.warnings):
        st.info(plain(note))

    def sheet() -> bytes:
        drawing.overlay(read_photo(picture_file(farm, photo.sha256)), plan, write).save(file := BytesIO(), "JPEG")
        return file.getvalue()

    st.download_button("Save the picture with its reasons", sheet, "cuts.jpg", "image/jpeg", icon=":material/download:")
    scope = Scope(farm, (photo.block,))
    pages, label = partial(export, Export.PHOTO_CUTS, scope, ".pdf"), "Print the block's photos for the crew"
    st.download_button(label, pages, "cuts-from-photos.pdf", on_click="ignore", icon=":material/print:")


def _steer(farm: Farm, photo: pd.Series, plan: PhotoPlan) -> None:
    """The plan page needs a scan, so the block's rules and the learning are reached from here too."""
    kept = photo.kept or []
    label, key = "Disagree with a cut? Choose its number to keep that limb", f"keep_{photo.name}_{kept}"
    if len(plan.cuts) and (number := st.pills(label, plan.cuts.number.tolist(), key=key)):
        keep = partial(keep_branches, farm, photo, [*kept, plan.branch_of(number)])
        widgets.attempt(keep, "Kept. The cuts are planned and numbered again.")
    with st.container(horizontal=True):
        if kept and st.button(f"Undo {counted(len(kept), 'kept limb')}", icon=":material/undo:"):
            widgets.attempt(partial(keep_branches, farm, photo, []))
        if st.button("Rules", icon=":material/tune:"):
            st.dialog("The block's rules", width="large")(edit_rules)(farm, data.all_blocks(farm).loc[photo.block_id])
        if st.button("Learning", icon=":material/school:"):
            st.dialog("Learning", width="large")(show_learning)(farm, pd.DataFrame(columns=["departures"]))


def _details(farm: Farm, photo: pd.Series, planned: Planned) -> None:
    if planned.plan:
        _steer(farm, photo, planned.plan)
    size = unit("mm")
    with st.expander("Tree and trunk diameter", expanded=bool(pd.isna(photo.tree))):
        with st.form(f"photo_{photo.name}", border=False):
            tree = st.text_input("It shows tree", "" if pd.isna(photo.tree) else photo.tree, placeholder="R3-T12")
            typed = st.number_input(
                size.title("Trunk diameter"),
                value=None if pd.isna(photo.trunk_diameter_mm) else float(size.of(photo.trunk_diameter_mm)),
                placeholder=f"As scanned: {size.text(photo.scanned_trunk_mm)}" if photo.scanned_trunk_mm > 0 else "",
                help="At about knee height. It gives the photo a scale, so that limbs are judged by thickness too.",
            )
            if st.form_submit_button("Save"):
                trunk_mm = None if typed is None else typed / size.of(1.0)
                correct = partial(correct_photo, farm, photo, tree, trunk_mm)
                widgets.attempt(lambda: st.session_state.update(photo_told=deeds.do(correct)), "Saved.")
        with st.popover("Remove this photo", icon=":material/delete:"):
            if st.button("Remove it for good", key=f"remove_photo_{photo.name}"):
                widgets.attempt(partial(remove_photo, farm, photo), "Removed.")
