import io
import subprocess
import sys
from datetime import timedelta

import pandas as pd
import pytest

from engine.errors import PomariumError
from scheduler.access import accounts, logins
from scheduler.access.acting import Actor, Role
from scheduler.access.guessing import Guesses, network_of
from tests.access.conftest import PASSWORD


@pytest.fixture
def user(pomarium, monkeypatch):
    def run(*arguments, typed=PASSWORD):
        monkeypatch.setattr(sys, "stdin", io.StringIO(f"{typed}\n"))
        return pomarium("user", *arguments)

    return run


def test_only_hashes_of_a_password_and_of_a_token_are_stored(user, farm):
    user("add", "Ana")

    token = logins.sign_in(farm, "ana", PASSWORD)

    stored = b"".join(path.read_bytes() for path in farm.folder.glob("pomarium.db*"))
    assert logins.signed_in(farm, token) == Actor("Ana", Role.EDITOR)
    assert [each.encode() in stored for each in ("$argon2id$v=19$m=65536,t=3", PASSWORD, token)] == [True, False, False]


def test_accounts_are_added_changed_and_removed_and_commands_are_recorded(user, pomarium, farm, tmp_path, quick_hashes):
    (tmp_path / "blocks.csv").write_text("block,system\nNorth,ufo")
    user("add", "Ana")
    user("add", "=Ben", "--role", "viewer")
    refused = [user("add", "ANA"), user("add", "Cy", typed="short"), user("add", " "), user("remove", "Cy")]
    assert user("list").out == "viewer  =Ben\neditor  Ana\n"

    user("role", "=Ben", "editor")
    user("password", "=Ben", typed="caf\u00e9 and plums")
    user("remove", "Ana")
    pomarium("import", tmp_path / "blocks.csv")
    pomarium("export", "changes", "--out", tmp_path / "changes.csv")

    assert [each.code for each in refused] == [1] * 4
    assert logins.sign_in(farm, "=Ben", PASSWORD) is logins.sign_in(farm, "Ana", PASSWORD) is None
    assert logins.signed_in(farm, logins.sign_in(farm, "=Ben", "cafe\u0301 and plums")).role == Role.EDITOR
    assert pd.read_csv(tmp_path / "changes.csv").query("door == 'command'").change.tolist()[::-1] == [
        "Added the editor Ana",
        "Added the viewer =Ben",
        "Gave =Ben the role of editor",
        "Changed the password of =Ben",
        "Removed the account of Ana",
        f"Ran: pomarium import {tmp_path / 'blocks.csv'}",
    ]


def test_a_login_runs_out(farm, monkeypatch, quick_hashes):
    accounts.add(farm, "Ana", PASSWORD, Role.VIEWER)
    monkeypatch.setattr(logins, "LASTS", timedelta(seconds=-1))

    assert logins.signed_in(farm, logins.sign_in(farm, "Ana", PASSWORD)) is None


def test_the_secret_file_is_read_on_the_first_start_only(farm, tmp_path, monkeypatch, quick_hashes):
    monkeypatch.setenv(accounts.FIRST_PASSWORD, str(secret := tmp_path / "secret"))
    with pytest.raises(PomariumError, match="names no file"):
        accounts.require_account(farm, "")

    for text in (PASSWORD, "a later password"):
        secret.write_text(f"{text}\r\n")
        accounts.require_account(farm, "")

    assert logins.signed_in(farm, logins.sign_in(farm, "admin", PASSWORD)) == Actor("admin", Role.EDITOR)


def test_each_wrong_guess_doubles_the_wait_up_to_a_minute_and_an_hour_clears_it():
    now_s, waits_s = 0, []
    guesses = Guesses(lambda: now_s)

    for _ in range(12):
        waits_s.append(wait_s := guesses.begin("stranger"))
        now_s += wait_s
        assert not (wait_s and guesses.begin("stranger"))
    now_s += 3600

    assert waits_s == [0, 0, 0, 0, 0, 2, 4, 8, 16, 32, 60, 60]
    assert not any(guesses.begin("stranger") for _ in range(5))
    assert network_of("2001:db8::1") == network_of("2001:db8::2:3") != network_of("2001:db8:1::1")
    assert network_of("::ffff:192.0.2.1") == "192.0.2.1"


LEAKY = """
import logging, os, threading
from scheduler.access.hiding import hide_secrets
hide_secrets()
said = " ".join(value for name, value in os.environ.items() if name.startswith("POMARIUM_"))
def fail():
    raise OSError(said + " host " + os.environ["POMARIUM_DATABASE_URL"].partition("@")[2])
try:
    fail()
except OSError:
    logging.getLogger("any.library").exception("Failed with %s", said)
(thread := threading.Thread(target=fail)).start()
thread.join()
fail()
"""


def test_secrets_reach_neither_a_log_nor_the_traceback_of_a_crash(monkeypatch):
    monkeypatch.setenv("POMARIUM_DATABASE_URL", "postgresql://farm:first@second@db.example/farm")
    monkeypatch.setenv("POMARIUM_MQTT_URL", "mqtts://farm:third@broker.example")
    monkeypatch.setenv("POMARIUM_MQTT_PASSWORD", "fourth")
    monkeypatch.setenv("POMARIUM_WEBHOOK_TOKEN", "fifth-and-long-enough")

    log = subprocess.run([sys.executable, "-c", LEAKY], capture_output=True, text=True).stderr

    assert (log.count("Traceback"), log.count("Failed with")) == (3, 1)
    assert not any(secret in log for secret in ("first", "second", "third", "fourth", "fifth"))
