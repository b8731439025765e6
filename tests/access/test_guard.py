import json
import re
import socket

import pytest
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from websockets.exceptions import ConnectionClosed, InvalidStatus

from scheduler.access import accounts
from scheduler.access.acting import Role
from scheduler.access.changes import all_changes
from scheduler.settings import read_settings
from tests.access.conftest import PASSWORD, TOKEN, Client, run_page
from tests.serving import free_port, serving

pytestmark = pytest.mark.usefixtures("quick_hashes")
METHODS = ("GET", "HEAD", "POST", "PUT", "DELETE", "OPTIONS")
UPLOAD = "/_stcore/upload_file/session/file"


def status_of_socket(client, path="/_stcore/stream", **headers):
    try:
        with client.socket(path, headers):
            return 101
    except InvalidStatus as refusal:
        return refusal.response.status_code


def test_every_route_but_the_login_page_and_the_health_check_refuses_a_stranger(shared, staff):
    routes, stranger, editor = json.loads(shared.routes.read_text()), Client(shared), staff()
    stranger.cookies["pomarium_login"] = "made-up"
    claims = {"X-Pomarium-Name": "admin", "X-Pomarium-Role": "editor"}
    script = re.search(r'src="\.(/static/[^"]+)"', editor.ask("/").text)[1]
    paths = {re.sub(r"{.*?}", "1", path) or "/" for _, path, _ in routes} | {script, "/scans", "/uplinks", "/uplinks/x"}
    paths |= {"/login/", "/login/../layers/trees", "/_stcore/health/x", "/x/_stcore/health", "/uplinks/../layers/trees"}

    statuses = {
        (method, path): stranger.ask(path, method, headers=claims).status for path in paths for method in METHODS
    }
    statuses |= {("socket", path): status_of_socket(stranger, path, **claims) for path in paths}

    assert {"Route", "WebSocketRoute", "Mount"} == {kind for kind, _, _ in routes}
    assert {"/_stcore/stream", "/media/1", "/_stcore/upload_file/1/1", "/_stcore/metrics", "/layers/trees"} <= paths
    assert {key for key, status in statuses.items() if status != (403 if key[0] == "socket" else 401)} == {
        (method, path) for method in ("GET", "HEAD") for path in ("/login", "/_stcore/health")
    }
    assert [editor.ask(path).status for path in (script, "/_stcore/metrics")] == [200, 200]
    assert status_of_socket(editor) == 101


def test_the_webhook_takes_its_token_and_no_login(shared, staff):
    uplink = '{"deviceInfo": {"deviceName": "d"}, "time": "2025-06-21T12:00:00Z", "object": {"par": 900}}'
    bearer = {"Authorization": f"Bearer {TOKEN}"}

    assert staff().ask("/uplinks", "POST", uplink).status == 401
    assert Client(shared).ask("/uplinks", "POST", uplink, bearer).status == 200
    assert Client(shared).ask("/layers/trees", headers=bearer).status == 401
    assert not all_changes(shared.farm).change.str.contains("uplinks").any()


def test_a_link_leads_through_the_login_page_to_our_own_pages_only(shared):
    client = Client(shared)
    login = client.ask("/tree?tree=2", headers={"Accept": "text/html"}).headers["Location"]

    answer = client.sign_in(" ADMIN", path=login, headers={"Host": "farm.example", "Origin": "https://farm.example"})

    assert answer.headers["Location"] == "/tree?tree=2"
    assert {(each["httponly"], each["secure"], each["samesite"]) for each in answer.cookies.values()} == {
        (True, True, "lax")
    }
    for elsewhere in ("//other.example", "/%5Cother.example", "https://other.example"):
        assert client.ask(f"/login?next={elsewhere}").headers["Location"] == "/"


@pytest.mark.parametrize(
    "ending",
    [
        lambda farm, client: accounts.remove(farm, client.name),
        lambda farm, client: accounts.change_password(farm, client.name, "another long one"),
        lambda farm, client: client.ask("/login", "POST", "sign_out=yes"),
    ],
)
def test_an_ended_login_closes_its_open_page_and_its_cookie_is_worthless(shared, staff, ending):
    client, other = staff(), staff()
    cookies = dict(client.cookies)
    with client.socket() as page:
        button = run_page(page, "settings")["radio"][0]

        ending(shared.farm, client)

        with pytest.raises(ConnectionClosed):
            run_page(page, "settings", {"id": button.id, "string_value": "US"})
    client.cookies = cookies
    assert (client.ask("/").status, other.ask("/").status) == (401, 200)
    assert not read_settings(shared.farm).us_units


def test_an_idle_page_is_sent_away_when_its_role_changes(shared, staff):
    with (client := staff()).socket() as page:
        accounts.change_role(shared.farm, client.name, Role.VIEWER)

        assert ForwardMsg.FromString(page.recv(60)).auth_redirect.url == "/login"
    assert client.ask(UPLOAD, "PUT", "x").text.startswith("Your account can look")


def test_a_change_on_a_page_is_recorded_under_the_login_and_a_viewer_cannot_make_it(shared, staff):
    claims, editor = {"X-Pomarium-Name": "admin", "X-Pomarium-Role": "editor"}, staff()
    for client, minutes in ((staff(Role.VIEWER), 60), (editor, 5)):
        with client.socket(headers=claims) as page:
            box = run_page(page, "system")["selectbox"][0]
            run_page(page, "system", {"id": box.id, "string_value": "5 minutes"})
        assert read_settings(shared.farm).rescore_minutes == minutes

    assert all_changes(shared.farm).iloc[0, 1:].tolist() == [editor.name, "page", "Set minutes between re-scores to 5"]


def test_a_guesser_must_wait_but_shuts_out_neither_another_address_nor_a_known_browser(shared, staff):
    regular = staff()
    guesser = Client(shared, regular.place)

    statuses = [guesser.sign_in(regular.name, f"wrong guess {n}").status for n in range(5)]

    assert statuses == [401] * 5
    assert guesser.sign_in(regular.name).status == 429
    assert regular.sign_in(regular.name).status == Client(shared).sign_in(regular.name).status == 303
    assert "sign-in from 192.0.2." in (log := shared.log.read_text())
    assert not any(secret in log for secret in ("wrong guess", PASSWORD, TOKEN, regular.cookies["pomarium_login"]))


def test_a_name_typed_into_the_login_page_stays_text(shared):
    assert "<b>" not in Client(shared).sign_in('"><b>$told\0').text


def test_too_large_a_request_is_refused_before_any_of_its_body_is_sent(staff):
    client = staff()

    assert client.ask(UPLOAD, "PUT", headers={"Content-Length": str(2001 << 20)}).text.startswith("An upload can be")
    assert client.ask("/login", "POST", headers={"Content-Length": "20000"}).status == 413
    assert client.ask(UPLOAD, "PUT", headers={"Transfer-Encoding": "chunked"}).status == 411


def test_a_login_does_not_let_another_website_or_name_in(shared, staff):
    client, neighbour = staff(), {"Origin": f"http://127.0.0.1:{shared.port + 1}"}

    assert status_of_socket(client, **neighbour) == client.ask("/login", "POST", "sign_out=1", neighbour).status == 403
    assert [client.ask("/", headers={"Host": name}).status for name in ("farm.example", "other.example")] == [200, 400]


def test_with_no_login_the_server_answers_only_this_machine_by_its_own_name():
    with serving() as server:
        client = Client(server, place=None)
        asked = [{}, {"Host": f"localhost:{server.port}"}, {"Host": "orchard.example"}, {"Host": "localhost@x.example"}]
        asked += [{"X-Forwarded-For": "192.0.2.1"}, {"Via": "1.1 proxy"}, {"Origin": "null"}]

        assert [client.ask("/", headers=each).status for each in asked] == [200, 200, 400, 400, 403, 403, 403]
        with socket.create_connection(("127.0.0.1", server.port)) as bare_proxy:
            bare_proxy.sendall(b"GET / HTTP/1.0\r\nHost: 127.0.0.1\r\n\r\n")
            assert b" 403 " in bare_proxy.recv(100)


@pytest.mark.parametrize("command", ["serve", "demo"])
def test_beyond_this_machine_or_behind_a_proxy_it_does_not_start_without_an_account(pomarium, monkeypatch, command):
    exposed = pomarium(command, "--host", "0.0.0.0", "--port", free_port())
    monkeypatch.setenv("POMARIUM_HOST_NAMES", "farm.example")
    proxied = pomarium(command, "--port", free_port())

    assert (exposed.code, proxied.code) == (1, 1)
    assert all("pomarium user add NAME" in each.err for each in (exposed, proxied))
