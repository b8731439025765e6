"""How to connect the inbox and live uplinks, and how each is doing."""

from functools import partial
from urllib.parse import urljoin

import pandas as pd
import streamlit as st
from streamlit.column_config import DatetimeColumn

from dashboard import data, deeds, widgets
from dashboard.wording import plain
from db import sources
from scheduler import inbox
from scheduler.access.changes import record
from scheduler.access.hiding import without_secrets
from scheduler.farm import Farm
from scheduler.sensors import live, mqtt, webhook
from scheduler.words import counted, some_of

FAULTS = {
    "device": "Device",
    "uplinks": "Messages",
    "last": DatetimeColumn("Last, UTC", format="D MMM YYYY, HH:mm"),
    "fault": "Why they gave no readings",
}
LISTED = 20


def show(farm: Farm, channels: pd.DataFrame, placed: pd.DataFrame) -> None:
    with st.container(border=True):
        _inbox(farm)
    with st.container(border=True):
        st.subheader("Live uplinks", anchor=False)
        st.write("From The Things Stack or ChirpStack, as JSON, with each device's payload decoder set there.")
        _arrivals(farm)
        by_webhook, by_mqtt = st.columns(2, gap="large")
        with by_webhook:
            _webhook(farm)
        with by_mqtt:
            _mqtt(farm)


def _inbox(farm: Farm) -> None:
    st.subheader("Inbox", anchor=False)
    st.write("Loggers' files, tables, outlines and scans put in this folder are taken in. A subfolder names the block.")
    st.code(str(inbox.inbox_folder(farm)), language=None)
    if refused := inbox.set_aside(farm):
        st.write(f"**{counted(len(refused), 'file')} set aside**, in `{inbox.FAILED}`:")
        for reason in list(refused.values())[:LISTED]:
            st.error(plain(reason))
        if st.button("Try them again"):
            widgets.attempt(partial(_try_again, farm, list(refused)), "They are back in the inbox.")


def _try_again(farm: Farm, names: list[str]) -> None:
    inbox.try_again(farm)
    record(farm, f"Put refused files back in the inbox: {some_of(names)}")


def _arrivals(farm: Farm) -> None:
    for last in data.ask(farm, sources.last_uplink).itertuples():
        sender = f" from {last.device}" if last.device else ""
        st.info(plain(f"The last message came{sender} by {last.door}, at {last.received_at:%Y-%m-%d %H:%M} UTC."))
    if len(faults := data.ask(farm, sources.faults)):
        st.warning(f"{counted(int(faults.uplinks.sum()), 'message')} gave no readings. Tick a row to see its last.")
        if (row := widgets.pick_row(faults, FAULTS)) is not None:
            raw = data.ask(farm, sources.last_raw, faults.device[row], faults.fault[row])
            st.code(raw[:20_000].decode(errors="replace"), language="json", wrap_lines=True)


def _webhook(farm: Farm) -> None:
    is_on = live.token_digest(farm) is not None
    st.markdown(f"**Webhook** {':green-badge[On]' if is_on else ':gray-badge[Off]'}")
    st.write("The network server must be able to reach this address, directly or through a proxy:")
    st.code(urljoin(st.context.url or "", webhook.PATH), language=None)
    token = st.session_state.pop("token", None)
    st.write("Add a header called `Authorization`, with this value" + (", which is shown only once:" if token else ":"))
    st.code(f"Bearer {token or 'TOKEN'}", language=None)
    if live.given_token(farm):
        st.caption(f"The token is set by `{live.TOKEN_VARIABLE}`.")
        return
    with st.container(horizontal=True):
        if st.button("Replace the token" if is_on else "Make a token"):
            st.session_state["token"] = deeds.do(partial(live.new_token, farm))
            st.rerun()
        if is_on and st.button("Turn it off"):
            widgets.attempt(partial(live.remove_token, farm), "The webhook is off.")


def _mqtt(farm: Farm) -> None:
    well, words = mqtt.states.get(farm, (False, ""))
    st.markdown(f"**MQTT** {':green-badge[On]' if well else ':red-badge[Failing]' if words else ':gray-badge[Off]'}")
    if words:
        (st.success if well else st.error)(plain(without_secrets(words)))
    st.write("This needs no open port here. Set these before `pomarium serve`:")
    st.code("POMARIUM_MQTT_URL=mqtts://HOST\nPOMARIUM_MQTT_USER=USER\nPOMARIUM_MQTT_PASSWORD=KEY", language=None)
