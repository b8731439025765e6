"""Listen for uplinks on an MQTT broker."""

import logging
import os
import secrets
import ssl
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from threading import Event, Thread
from typing import Any
from urllib.parse import unquote, urlsplit

from filelock import FileLock, Timeout
from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion

from db.outages import first_line, outage
from engine.errors import PomariumError
from scheduler.disk import whole_file
from scheduler.farm import Farm
from scheduler.sensors.live import receive

PORTS = {"mqtt": 1883, "mqtts": 8883}
THINGS_STACK, CHIRPSTACK = "v3/+/devices/+/up", "application/+/device/+/event/up"
FIRST_WAIT_S, LONGEST_WAIT_S = 1.0, 15.0
MOST_HELD = 100 << 20  # bytes: a day of uplinks from a thousand sensors

log = logging.getLogger(__name__)
states: dict[Farm, tuple[bool, str]] = {}  # for the page: whether all is well, and in words


@dataclass(frozen=True)
class Broker:
    host: str
    port: int
    topics: tuple[str, ...]
    tls: ssl.SSLContext | None
    user: str | None
    password: str | None = field(repr=False)


def configured_broker() -> Broker | None:
    url, user, password, topics, authority = (
        os.environ.get(f"POMARIUM_MQTT_{name}") or None for name in ("URL", "USER", "PASSWORD", "TOPICS", "CA_FILE")
    )
    if url is None:
        return None
    try:
        parts = urlsplit(url)
        host, port = (parts.hostname or "").encode("idna").decode(), parts.port or PORTS[parts.scheme]
        if not host or parts.scheme not in PORTS:
            raise ValueError
    except (ValueError, KeyError):  # The address may hold a password, so it is not repeated.
        raise PomariumError(
            "POMARIUM_MQTT_URL is not an address. Write it as mqtts://host or mqtt://host:1883."
        ) from None
    try:
        tls = ssl.create_default_context(cafile=authority) if parts.scheme == "mqtts" else None
    except OSError as error:
        raise PomariumError(f"POMARIUM_MQTT_CA_FILE cannot be read ({error}). Give a PEM certificate.") from error
    user, password = user or unquote(parts.username or "") or None, password or unquote(parts.password or "") or None
    usual = THINGS_STACK if (password or "").startswith("NNSXS.") else f"{THINGS_STACK},{CHIRPSTACK}"  # its API keys
    return Broker(host, port, tuple(each.strip() for each in (topics or usual).split(",")), tls, user, password)


@contextmanager
def listening(farm: Farm) -> Iterator[None]:
    """If a broker is set. Never for the demo, which would take the farm's own uplinks from it."""
    if farm.is_demo or (broker := configured_broker()) is None:
        yield
        return
    farm.database.connect().close()  # It makes the folder and the tables, which two threads must not do at once.
    listener = Listener(farm, broker)
    thread = Thread(target=listener.run, daemon=True)
    thread.start()
    try:
        yield
    finally:
        listener.stop.set()
        thread.join(5)


class Listener:
    """The broker keeps our session, and sends again whatever we have not acknowledged.

    What comes at QoS 0 is never sent again, so while the records cannot be written we go on listening, and hold it.
    """

    def __init__(self, farm: Farm, broker: Broker) -> None:
        self.farm, self.broker, self.stop = farm, broker, Event()
        self.fault: str | None = None
        self.held, self.held_bytes = deque[MQTTMessage](), 0  # not yet stored
        self.retry_at = 0.0
        self.wait_s = FIRST_WAIT_S

    def run(self) -> None:
        while not self.stop.is_set():
            self.fault = None
            try:
                with FileLock(self.farm.folder / "mqtt.lock", timeout=0):  # Two would keep ousting each other.
                    self._converse()
            except Timeout:
                self.fault = "another pomarium process is listening to it"
            except Exception as error:  # Whatever it was, uplinks must not stop for good.
                self.fault = self.fault or first_line(error)
            if not self.stop.is_set():
                self._tell(False, f"{self.fault or 'the connection was lost'}. Trying again.")
            self.stop.wait(self.wait_s)
            self.wait_s = min(2 * self.wait_s, LONGEST_WAIT_S)
        states.pop(self.farm, None)

    def _converse(self) -> None:
        self.held = deque(each for each in self.held if each.qos == 0)
        self.held_bytes = sum(len(each.payload) for each in self.held)
        self._store_held(None)
        if not (name := self.farm.folder / "mqtt-client-id").exists():
            with whole_file(self.farm.folder, name) as part:
                part.write_text(f"pomarium{secrets.token_hex(7)}", "utf-8")
        client = Client(CallbackAPIVersion.VERSION2, name.read_text("utf-8"), clean_session=False, manual_ack=True)
        client.username_pw_set(self.broker.user, self.broker.password)
        if self.broker.tls:
            client.tls_set_context(self.broker.tls)
        client.on_connect, client.on_subscribe, client.on_message = self._connected, self._subscribed, self._heard
        client.connect(self.broker.host, self.broker.port)
        try:
            while not (self.stop.is_set() or self.fault or client.loop(0.2)):
                self._store_held(client)
        finally:
            client.disconnect()

    def _connected(self, client: Client, _: Any, flags: Any, reason: Any, properties: Any) -> None:
        if reason.is_failure:
            self.fault = f"it refused us ({reason}). Check POMARIUM_MQTT_USER and POMARIUM_MQTT_PASSWORD"
        else:
            client.subscribe([(topic, 1) for topic in self.broker.topics])

    def _subscribed(self, client: Client, _: Any, mid: int, reasons: Any, properties: Any) -> None:
        if all(reason.is_failure for reason in reasons):
            self.fault = "it refused the topics. Check POMARIUM_MQTT_TOPICS"
        else:
            self.wait_s = FIRST_WAIT_S
            self._tell(True, "listening.")

    def _heard(self, client: Client, _: Any, message: MQTTMessage) -> None:
        if self.held_bytes < MOST_HELD or message.qos:
            self.held.append(message)
            self.held_bytes += len(message.payload)

    def _store_held(self, client: Client | None) -> None:
        """For a second at most, since the broker must hear from us."""
        until = time.monotonic() + 1
        while self.held and self.retry_at <= time.monotonic() < until:
            message = self.held[0]
            try:
                with suppress(PomariumError):  # It is kept and counted, and sending it again would not help.
                    receive(self.farm, bytes(message.payload), "MQTT")
            except Exception as error:
                self._tell(False, f"an uplink could not be stored ({first_line(error)}). Trying again.")
                self.retry_at = time.monotonic() + FIRST_WAIT_S
                self.held.rotate(-1 if not outage(error) else 0)  # One that never can be must not hold up the rest.
                return
            self.held_bytes -= len(self.held.popleft().payload)
            if client:
                client.ack(message.mid, message.qos)
                self._tell(True, "listening.")

    def _tell(self, well: bool, words: str) -> None:
        state = well, f"MQTT broker {self.broker.host}:{self.broker.port}: {words}"
        if not well and state != states.get(self.farm):
            log.warning("%s", state[1])
        states[self.farm] = state
