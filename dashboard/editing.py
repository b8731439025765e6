"""Controls that change the records, which a viewer is not offered. Refusing is left to `scheduler.access.writes`."""

from typing import Any

import streamlit as st

from scheduler.access.acting import may_edit as may_edit

ONLY_EDITORS = "Only an editor can change this."


def button(label: str, **options: Any) -> bool:
    return may_edit() and st.button(label, **options)


def submit(label: str, **options: Any) -> bool:
    """For a form that also shows what is set. A form must have its button, so a viewer's is greyed out."""
    return st.form_submit_button(label, **(options if may_edit() else {"disabled": True, "help": ONLY_EDITORS}))
