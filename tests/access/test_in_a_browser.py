from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest
from playwright.sync_api import expect, sync_playwright

from scheduler.access import accounts
from scheduler.access.acting import Role
from tests.access.conftest import PASSWORD
from tests.serving import chromium_options, serving

TRIES = """async farm => {
    const worked = promise => promise.then(() => true, () => false);
    const loads = (kind, src) => new Promise((onload, onerror) =>
        document.body.append(Object.assign(document.createElement(kind), {src, onload, onerror})));
    const socket = new WebSocket(farm.replace("http", "ws") + "/_stcore/stream");
    const opened = worked(new Promise((onopen, onerror) => Object.assign(socket, {onopen, onerror})));
    await loads("iframe", farm + "/settings");
    return {
        socket: await opened,
        read: await worked(fetch(farm + "/_stcore/host-config")),
        post: await worked(fetch(farm + "/_stcore/agent/interact", {method: "POST", mode: "no-cors", body: "{}"})),
        upload: await worked(fetch(farm + "/_stcore/upload_file/a/b", {method: "PUT", body: "x"})),
        image: await worked(loads("img", farm + "/favicon.png")),
    };
}"""


@pytest.fixture(scope="module")
def tab():
    with sync_playwright() as playwright, playwright.chromium.launch(**chromium_options()) as browser:
        (page := browser.new_page()).set_default_timeout(120_000)
        yield page


def test_another_website_can_neither_read_nor_send_nor_frame_but_can_link(tab, tmp_path):
    (tmp_path / "index.html").write_text("<body>Another website</body>")
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with serving() as server, ThreadingHTTPServer(("127.0.0.1", 0), handler) as website:
        Thread(target=website.serve_forever, args=(0.05,), daemon=True).start()
        for name in ("127.0.0.1", "localhost"):  # the same site on another port, and another site
            tab.goto(f"http://{name}:{website.server_port}")

            assert not any(tab.evaluate(TRIES, server.address).values())
            assert tab.frames[1].url.startswith("chrome-error:")
        with tab.expect_navigation() as followed:
            tab.evaluate("farm => { location = farm + '/_stcore/host-config' }", server.address)
        website.shutdown()

        assert followed.value.status == 200
        own = tab.evaluate(TRIES.replace('await loads("iframe", farm + "/settings");', ""), server.address)
        assert all(own.values())  # The same tries do work from its own pages.


def test_a_viewer_signs_in_looks_and_signs_out(tab, shared, quick_hashes):
    accounts.add(shared.farm, "<b>Ben</b>", PASSWORD, Role.VIEWER)
    tab.goto(f"{shared.address}/settings")

    tab.get_by_label("Name").fill("<b>ben</b>")
    tab.get_by_label("Password").fill(PASSWORD)
    tab.get_by_role("button", name="Sign in").click()

    expect(tab.get_by_text("<b>Ben</b>, viewer")).to_be_visible(timeout=120_000)
    expect(tab.get_by_role("radio", name="US")).to_be_disabled(timeout=120_000)
    assert "pomarium" not in tab.evaluate("document.cookie")
    tab.get_by_role("button", name="Sign out").click()
    tab.wait_for_url("**/login")
    assert tab.request.get(f"{shared.address}/layers/trees").status == 401
