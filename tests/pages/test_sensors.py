from urllib.request import Request, urlopen

from playwright.sync_api import expect

UPLINK = b'{"deviceInfo": {"deviceName": "live"}, "time": "2025-06-21T12:00:00Z", "object": {"par": 900}}'


def test_a_logger_is_uploaded_placed_charted_and_undone_and_an_uplink_arrives(start, page, tmp_path):
    (path := tmp_path / "Row 3.csv").write_text("time,Temp,RH\n2025-06-21 12:00,20,55\n2025-06-21 13:00,21,50\n")
    page.goto(f"{(address := start())}/sensors")

    def press(name):
        page.wait_for_selector("[data-test-script-state=notRunning]")
        page.locator("button:enabled", has_text=name).last.click()

    page.set_input_files("input[type=file]", path)
    expect(page.get_by_role("button", name="Remove Row 3.csv")).to_be_visible()
    press("Add them")
    expect(page.get_by_text("does not say which time zone")).to_be_visible()
    page.get_by_placeholder("The file's, or its block's").fill("Europe/Rome")
    page.get_by_role("option", name="Europe/Rome").first.click()
    press("Add them")
    expect(page.get_by_text("Stored 4 new readings")).to_be_visible()

    page.get_by_role("button", name="Place", exact=True).click()
    expect(page.get_by_text("1 sensor with no place")).to_be_hidden()
    page.get_by_text("Readings", exact=True).click()
    expect(page.get_by_test_id("stVegaLiteChart")).to_contain_text("Air temperature, °C")
    page.get_by_text("Add readings", exact=True).click()
    press("Undo this import")
    press("Remove its readings")
    expect(page.get_by_text("Removed 4 readings")).to_be_visible()

    page.get_by_text("Inbox and live", exact=True).click()
    press("Make a token")
    expect(page.get_by_text("shown only once")).to_be_visible()
    header = page.locator("code", has_text="Bearer", has_not_text="TOKEN").inner_text().strip()
    with urlopen(Request(f"{address}/uplinks", UPLINK, {"Authorization": header, "Host": "farm.example"})) as answer:
        assert answer.read() == b"Stored."
