"""Listen for uplinks on an MQTT broker."""

import logging
import os
import secrets
import ssl
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from threading import Event, Thread
from typing import Any
from urllib.parse import unquote, urlsplit

from filelock import FileLock, Timeout
from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion

from engine.errors import PomariumError
from scheduler.farm import Farm
from scheduler.sensors.live import receive

PORTS = {"mqtt": 1883, "mqtts": 8883}
THINGS_STACK, CHIRPSTACK = "v3/+/devices/+/up", "application/+/device/+/event/up"
FIRST_WAIT_S, LONGEST_WAIT_S = 1.0, 60.0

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
    """The broker keeps our session, and sends again whatever we have not acknowledged."""

    def __init__(self, farm: Farm, broker: Broker) -> None:
        self.farm, self.broker, self.stop = farm, broker, Event()
        self.fault: str | None = None
        self.held: list[bytes] = []  # sent at QoS 0, so never again, and not yet stored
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
                self.fault = self.fault or str(getattr(error, "orig", error))
            if not self.stop.is_set():
                self._tell(False, f"{self.fault or 'the connection was lost'}. Trying again.")
            self.stop.wait(self.wait_s)
            self.wait_s = min(2 * self.wait_s, LONGEST_WAIT_S)
        states.pop(self.farm, None)

    def _converse(self) -> None:
        while self.held:
            self._store(self.held[0])
            del self.held[0]
        if not (name := self.farm.folder / "mqtt-client-id").exists():
            name.write_text(f"pomarium{secrets.token_hex(7)}")
        client = Client(CallbackAPIVersion.VERSION2, name.read_text(), clean_session=False, manual_ack=True)
        client.username_pw_set(self.broker.user, self.broker.password)
        if self.broker.tls:
            client.tls_set_context(self.broker.tls)
        client.on_connect, client.on_subscribe, client.on_message = self._connected, self._subscribed, self._heard
        client.connect(self.broker.host, self.broker.port)
        try:
            while not (self.stop.is_set() or self.fault or client.loop(0.2)):
                pass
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
        try:
            self._store(bytes(message.payload))
        except Exception as error:
            self.fault = f"an uplink could not be stored ({getattr(error, 'orig', error)})"
            self.held += [bytes(message.payload)] * (message.qos == 0)
        else:
            client.ack(message.mid, message.qos)

    def _store(self, message: bytes) -> None:
        with suppress(PomariumError):  # It is kept and counted, and sending it again would not help.
            receive(self.farm, message, "MQTT")

    def _tell(self, well: bool, words: str) -> None:
        state = well, f"MQTT broker {self.broker.host}:{self.broker.port}: {words}"
        if not well and state != states.get(self.farm):
            log.warning("%s", state[1])
        states[self.farm] = state
