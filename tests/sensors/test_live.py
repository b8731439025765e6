import asyncio
import base64
import getpass
import os
import shutil
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from http.client import HTTPConnection
from threading import Thread

import psutil
import pytest
import uvicorn
from paho.mqtt import publish
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.responses import Response

from db import sources
from db.connect import writing
from engine.errors import PomariumError
from scheduler.sensors import live, mqtt, webhook

THINGS, CHIRP = "v3/app@ttn/devices/d/up", "application/1/device/0011/event/up"


def until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@contextmanager
def unwritable(farm):
    with writing(farm.database) as conn:
        conn.exec_driver_sql("ALTER TABLE portions ADD COLUMN room INTEGER CONSTRAINT is_full CHECK (room IS NOT NULL)")
    yield
    with writing(farm.database) as conn:
        conn.exec_driver_sql("ALTER TABLE portions DROP COLUMN room")


def faults(farm):
    with farm.database.connect() as conn:
        return sources.faults(conn).set_index("device").uplinks.to_dict()


@pytest.fixture
def post(farm):
    pages = TrustedHostMiddleware(Response("a page"), ["localhost"])
    server = uvicorn.Server(uvicorn.Config(webhook.Webhook(pages, farm), lifespan="off", log_config=None))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        (thread := Thread(target=server.run, args=([listener],))).start()

        def send(body, token, path="/uplinks", scheme="Bearer"):
            client = HTTPConnection("127.0.0.1", port)
            client.request("POST", path, body, {"Authorization": f"{scheme} {token}", "Host": "farm.example"})
            with client.getresponse() as answer:
                client.close()
                return answer.status

        yield send
        server.should_exit = True
        thread.join()


def test_the_webhook_is_off_without_a_token_and_takes_only_the_newest(farm, post, uplink, stored):
    assert post(uplink(), "") == 404
    old, token = live.new_token(farm), live.new_token(farm)
    assert [post(uplink(), wrong) for wrong in (old, "", "é", live.token_digest(farm))] == [401] * 4
    assert post(uplink(), token, "/uplinks-and-pages") == 400  # The check on host names guards all else.
    live.remove_token(farm)
    assert (post(uplink(), token), stored()) == (404, [])


def test_both_servers_deliveries_are_stored_once(farm, post, uplink, stored):
    token = live.new_token(farm)
    answers = [
        post(uplink(), token, "/uplinks/up"),
        post(uplink(), base64.b64encode(f"any:{token}".encode()).decode(), scheme="Basic"),
        post(uplink(server="chirp"), token, "/uplinks?event=up"),
        post(uplink(1, server="chirp"), token, "/uplinks?event=status"),
        *(post(uplink(2, payload=()), token) for _ in range(2)),
    ]

    assert answers == [200] * 6
    assert stored() == [(device, "air_temperature", "06-21 12:00", 20.5) for device in "cd"]
    assert faults(farm) == {"d": 1}


def test_a_delivery_is_not_acknowledged_until_it_is_stored(farm, post, uplink, stored, caplog):
    token = live.new_token(farm)
    with unwritable(farm):
        assert post(uplink(), token) == 503
    assert (post(uplink(), token), len(stored())) == (200, 1)
    assert "full" in caplog.text
    assert token not in caplog.text


@pytest.mark.both
def test_a_delivery_whose_storing_process_is_killed_is_sent_again_to_a_new_one(farm, post, uplink, stored):
    def storers():
        children = (each for each in psutil.Process().children() if each.status() != psutil.STATUS_ZOMBIE)
        return [each for each in children if "anyio.to_process" in each.cmdline()]

    token = live.new_token(farm)
    with ThreadPoolExecutor(1) as sender, writing(farm.database):  # so that it cannot have stored anything yet
        answer = sender.submit(post, uplink(), token)
        until(storers)
        storers()[0].kill()
        assert answer.result() == 503

    assert (post(uplink(), token), len(stored()), len(storers())) == (200, 1, 1)


def test_what_is_malformed_too_large_or_too_frequent_is_refused(farm, post, uplink, monkeypatch):
    token = live.new_token(farm)
    assert [post(body, token) for body in (b"\x08\x01", b" " * (257 << 10))] == [400, 413]
    assert faults(farm) == {"": 1}

    monkeypatch.setattr(webhook, "BURST", 2)
    monkeypatch.setattr(webhook, "A_SECOND", 0)
    assert [post(uplink(), each) for each in ("wrong", token, token, token)] == [401, 200, 200, 429]


def test_deliveries_that_wait_share_a_transaction_and_each_gets_its_own_answer(farm, uplink, stored, monkeypatch):
    monkeypatch.setattr(webhook, "MAX_WAITING", 4)
    door = webhook.Webhook(None, farm)

    async def together(*messages):
        answers = await asyncio.gather(*map(door._store, messages))
        return [(answer.status_code, answer.headers.get("Retry-After")) for answer in answers]

    answers = asyncio.run(together(uplink(), b"no JSON", uplink(1), uplink(1), uplink(2)))

    assert answers == [(200, None), (400, None), (200, None), (200, None), (503, "10")]
    assert [row[2] for row in stored()] == ["06-21 12:00", "06-21 12:01"]


def test_when_a_transaction_fails_all_who_shared_it_are_told_to_retry(farm, post, uplink, stored):
    token = live.new_token(farm)
    with ThreadPoolExecutor(8) as senders:
        with unwritable(farm):
            assert set(senders.map(post, map(uplink, range(24)), [token] * 24)) == {503}
        assert set(senders.map(post, map(uplink, range(24)), [token] * 24)) == {200}
    assert len(stored()) == 24


class Mosquitto:
    """On loopback, with a password, and with TLS on a second port."""

    def __init__(self, program, folder):
        with socket.create_server(("127.0.0.1", 0)) as one, socket.create_server(("127.0.0.1", 0)) as other:
            self.port, self.tls_port = one.getsockname()[1], other.getsockname()[1]
        self.program, self.folder, self.running = program, folder, ExitStack()
        certificate = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key -out cert"
        for command in (
            f"{certificate} -subj /CN=test -addext subjectAltName=IP:127.0.0.1",
            "mosquitto_passwd -b -c users app@ttn secret",
        ):
            subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
        (folder / "conf").write_text(
            f"user {getpass.getuser()}\npassword_file users\npersistence true\nlog_dest none\n"
            f"listener {self.port} 127.0.0.1\nlistener {self.tls_port} 127.0.0.1\ncertfile cert\nkeyfile key\n"
        )

    def start(self):
        process = self.running.enter_context(subprocess.Popen([self.program, "-c", "conf"], cwd=self.folder))
        self.running.callback(process.terminate)
        until(self.is_up)

    def is_up(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.tls_port)) == 0

    def send(self, topic, message, qos=1):
        publish.single(
            topic, message, qos, False, "127.0.0.1", self.port, auth={"username": "app@ttn", "password": "secret"}
        )


@pytest.fixture
def broker(tmp_path, monkeypatch):
    program = shutil.which("mosquitto", path=f"{os.environ['PATH']}:/usr/sbin") or pytest.skip("No Mosquitto here.")
    broker = Mosquitto(program, tmp_path)
    chosen = {"URL": f"mqtts://127.0.0.1:{broker.tls_port}", "USER": "app@ttn", "PASSWORD": "secret"}
    for name, value in (chosen | {"CA_FILE": str(tmp_path / "cert")}).items():
        monkeypatch.setenv(f"POMARIUM_MQTT_{name}", value)
    monkeypatch.setattr(mqtt, "FIRST_WAIT_S", 0.1)
    with broker.running:
        broker.start()
        yield broker


def says(farm, words):
    until(lambda: words in mqtt.states.get(farm, (False, ""))[1])


def test_uplinks_survive_our_restart_and_the_brokers(farm, broker, uplink, stored):
    with mqtt.listening(farm):
        says(farm, "listening")
        for message in (b"junk", uplink(0), uplink(0)):
            broker.send(THINGS, message)
        until(stored)
    broker.send(CHIRP, uplink(1, server="chirp"))
    with mqtt.listening(farm):
        until(lambda: len(stored()) == 2)
        broker.running.close()
        says(farm, "Trying again")
        broker.start()
        broker.send(THINGS, uplink(2))
        until(lambda: len(stored()) == 3)
    assert faults(farm) == {"": 1}


def test_an_uplink_that_could_not_be_stored_is_redelivered(farm, broker, uplink, stored):
    with unwritable(farm), mqtt.listening(farm):
        says(farm, "listening")
        broker.send(THINGS, uplink())
        says(farm, "could not be stored")
    assert stored() == []
    with mqtt.listening(farm):  # A new listener, so it can only have come from the broker.
        until(stored)


def test_an_uplink_at_qos_0_is_held_until_it_can_be_stored(farm, broker, uplink, stored):
    with mqtt.listening(farm):
        with unwritable(farm):
            says(farm, "listening")
            broker.send(THINGS, uplink(), qos=0)
            says(farm, "full")
        until(stored)


@pytest.mark.parametrize(
    ("name", "value", "cause"), [("PASSWORD", "hunter2", "refused"), ("CA_FILE", "", "certificate")]
)
def test_a_wrong_password_or_an_unknown_certificate_is_reported(farm, broker, monkeypatch, caplog, name, value, cause):
    monkeypatch.setenv(f"POMARIUM_MQTT_{name}", value)
    with mqtt.listening(farm):
        says(farm, cause)
    assert cause in caplog.text
    assert "hunter2" not in caplog.text


@pytest.mark.parametrize("url", ["http://u:hunter2@localhost", "localhost", "mqtt://u:hunter2@localhost:port"])
def test_a_bad_address_is_refused_without_repeating_it(monkeypatch, url):
    monkeypatch.setenv("POMARIUM_MQTT_URL", url)
    with pytest.raises(PomariumError, match="POMARIUM_MQTT_URL") as refusal:
        mqtt.configured_broker()
    assert "hunter2" not in str(refusal.value)
