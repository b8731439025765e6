"""Carry who has signed in from the guard to Streamlit's threads, where pages, callbacks and fragments run."""

import json
from urllib.parse import quote, unquote

from starlette.types import Scope
from streamlit.runtime.scriptrunner import get_script_run_ctx

from scheduler.access.acting import Actor, Role

HEADERS = {"x-pomarium-name": "name", "x-pomarium-role": "role"}
# Streamlit copies them into the session, and resumes a session only for a socket that brings the same.
SETTINGS = {"server.trustedUserHeaders": json.dumps(HEADERS)}


def marked(scope: Scope, who: Actor) -> Scope:
    """With our headers in place of any that the client sent under their names."""
    theirs = [(name, value) for name, value in scope["headers"] if name.decode("latin-1") not in HEADERS]
    ours = [(name.encode(), quote(getattr(who, fact)).encode()) for name, fact in HEADERS.items()]
    return {**scope, "headers": theirs + ours}


def page_actor() -> Actor | None:
    """None outside a page. In one, whoever is not known to be an editor is a viewer."""
    if (context := get_script_run_ctx(suppress_warning=True)) is None:
        return None
    facts = context.user_info
    return Actor(unquote(str(facts.get("name"))), Role.EDITOR if facts.get("role") == Role.EDITOR else Role.VIEWER)
