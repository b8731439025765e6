from http.client import HTTPConnection
from http.cookies import SimpleCookie
from itertools import count
from types import SimpleNamespace
from urllib.parse import urlencode

import pytest
from argon2 import PasswordHasher
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from websockets.sync.client import connect

from scheduler.access import accounts
from scheduler.access.acting import Role
from scheduler.farm import Farm
from tests.serving import serving

PASSWORD, TOKEN = "seven pale quinces", "a-token-for-the-webhook"
numbers = count(1)


@pytest.fixture
def quick_hashes(monkeypatch):
    """A hash holds its own settings, so the server checks these quickly too."""
    monkeypatch.setattr(accounts, "hasher", PasswordHasher(1, 64, 1))


@pytest.fixture(scope="session")
def shared(tmp_path_factory):
    """A server as behind a proxy, whose first account came from a secret file."""
    folder = tmp_path_factory.mktemp("shared")
    (folder / "secret").write_text(f"{PASSWORD}\n")
    variables = {"DATA": str(folder / "farm"), "ADMIN_PASSWORD_FILE": str(folder / "secret"), "WEBHOOK_TOKEN": TOKEN}
    variables |= {"HOST_NAMES": "farm.example", "DATABASE_URL": "", "MQTT_URL": "", "INBOX": ""}
    with serving(**{f"POMARIUM_{name}": value for name, value in variables.items()}) as server:
        server.farm = Farm(folder / "farm")
        yield server


@pytest.fixture
def staff(shared, quick_hashes):
    """Make an account, and return a client that has signed in to it."""

    def hire(role=Role.EDITOR, name=None):
        accounts.add(shared.farm, name := name or f"Zoë {next(numbers)}", PASSWORD, role)
        client = Client(shared)
        assert client.sign_in(name).status == 303
        client.name = name
        return client

    return hire


class Client:
    """It keeps its cookies. With a `place`, it comes through a proxy from an address of its own."""

    def __init__(self, server, place=True):
        self.server, self.cookies = server, {}
        self.place = {"X-Forwarded-For": f"192.0.2.{next(numbers)}"} if place is True else place or {}

    def headers(self, more=None):
        return {"Cookie": "; ".join(map("=".join, self.cookies.items()))} | self.place | (more or {})

    def ask(self, path, method="GET", body=None, headers=None):
        (connection := HTTPConnection("127.0.0.1", self.server.port, timeout=60)).request(
            method, path, body, self.headers(headers)
        )
        answer = connection.getresponse()
        given = SimpleCookie("\n".join(answer.headers.get_all("Set-Cookie", [])))
        self.cookies |= {name: each.value for name, each in given.items()}
        text = answer.read().decode(errors="replace")
        connection.close()
        return SimpleNamespace(status=answer.status, headers=answer.headers, text=text, cookies=given)

    def sign_in(self, name, password=PASSWORD, path="/login", headers=None):
        return self.ask(path, "POST", urlencode({"name": name, "password": password}), headers)

    def socket(self, path="/_stcore/stream", headers=None):
        address = f"ws://127.0.0.1:{self.server.port}{path}"
        return connect(address, additional_headers=self.headers(headers), proxy=None, max_queue=None, open_timeout=60)


def run_page(socket, name, *widgets):
    """Its elements by kind, after a run with some widgets' states."""
    socket.send(BackMsg(rerun_script={"page_name": name, "widget_states": {"widgets": widgets}}).SerializeToString())
    elements = {}
    while True:
        message = ForwardMsg.FromString(socket.recv(60))
        if message.HasField("script_finished") and message.script_finished == ForwardMsg.FINISHED_SUCCESSFULLY:
            return elements
        if kind := message.delta.new_element.WhichOneof("type"):
            elements.setdefault(kind, []).append(getattr(message.delta.new_element, kind))
