import json

import pytest

from engine.errors import PomariumError
from scheduler.loggers.read import Readings, read_file
from scheduler.loggers.uplinks import read_uplink, uplink_rows

AIR, RH = "air_temperature", "relative_humidity"
NOON, NOON_S = "2025-06-21T12:00:00.123456789Z", 1_750_507_200


def things(payload, gateway="a"):
    """The first uplink after a join, which has no counter, from a gateway whose clock was never set."""
    heard = [{"gateway_ids": {"gateway_id": gateway}, "time": "1970-01-01T00:00:05Z"}]
    uplink = {"frm_payload": "AQI=", "rx_metadata": heard} | ({"decoded_payload": payload} if payload else {})
    return json.dumps({"end_device_ids": {"device_id": "d"}, "received_at": NOON, "uplink_message": uplink}).encode()


def chirp(**fields):
    return json.dumps({"deviceInfo": {"deviceName": "d"}, "time": NOON} | fields).encode()


def values(found):
    rows = found.rows if isinstance(found, Readings) else uplink_rows([found])
    return {(row.sensor, row.quantity): row.value for row in rows.itertuples()}


@pytest.mark.parametrize(
    ("payload", "expected"),
    [
        (
            {"TempC_SHT": "20.5", "Hum_SHT": 55, "TempC_DS": 327.67, "ILL_lx": 540, "Ext_sensor": "Light"},
            {("d", AIR): 20.5, ("d", RH): 55, ("d", "par"): 10},
        ),
        (
            {"TempC_SHT": 20, "Hum_SHT": 55, "Ext_TempC_SHT": 21, "Ext_Hum_SHT": 56},
            {("d", AIR): 20, ("d", RH): 55, ("d Ext", AIR): 21, ("d Ext", RH): 56},
        ),
        (
            {"temperature": 0, "illumination": 540, "history": [{"temperature": 9, "timestamp": 1}]},
            {("d", AIR): 0, ("d", "par"): 10},
        ),
        ({"temperature": 12, "moisture": 30}, {("d", "soil_temperature"): 12, ("d", "moisture"): 30}),
        (
            {"temperature": 20, "humidity": 1, "light": 540, "externalTemperature": 9},
            {("d", AIR): 20, ("d", RH): 1, ("d", "par"): 10, ("d", "other_temperature"): 9},
        ),
        (
            {"temperatureSensor": {"1": 20}, "humiditySensor": {"2": 55}, "illuminanceSensor": {"3": 540}},
            {("d", AIR): 20, ("d", RH): 55, ("d", "par"): 10},
        ),
        ({"photosynthetically_active_radiation": {"value": 900, "unit": "µmol⋅m⁻²⋅s⁻¹"}}, {("d", "par"): 900}),
        (
            {
                "messages": [
                    [{"measurementId": 4097, "measurementValue": 20}, {"measurementId": "4098", "measurementValue": 55}]
                ]
            },
            {("d", AIR): 20, ("d", RH): 55},
        ),
        ({"temperature": 6550.1}, {("d", AIR): 6550.1}),  # Kept as given, for scoring to flag.
    ],
)
def test_makers_field_names_become_quantities(payload, expected):
    for message in (things(payload), chirp(object=payload)):
        uplink = read_uplink(message)

        assert (values(uplink), set(uplink_rows([uplink]).time)) == (expected, {NOON_S})


def test_an_uplink_with_no_decoded_payload_is_accepted_with_no_readings():
    for message in (things(None), chirp(data="AQI=")):
        uplink = read_uplink(message)

        assert (uplink.device, uplink.time, uplink.fields, values(uplink)) == ("d", NOON_S, None, {})


def test_the_servers_clock_wins_over_a_gateways():
    wrong = {"time": "1970-01-01T00:00:05Z", "object": {"par": 1}}

    assert read_uplink(chirp(**wrong, rxInfo=[{"nsTime": NOON}])).time == NOON_S
    assert not values(read_uplink(chirp(**wrong)))


def test_two_deliveries_of_an_uplink_share_an_id():
    first, again, other = (
        read_uplink(things({"par": par}, gateway)).id for par, gateway in ((1, "a"), (1, "b"), (2, "a"))
    )

    assert first == again != other


def test_other_events_are_ignored():
    join = json.dumps({"end_device_ids": {"device_id": "d"}, "join_accept": {}}).encode()

    assert [read_uplink(each) for each in (join, chirp(batteryLevel=80), chirp(devAddr="01"))] == [None] * 3


@pytest.mark.parametrize(
    "message",
    [
        b"",
        b"\x0a\xff",
        b"[1]",
        b"{}",
        b"[" * 50_000,
        b"[" * 99 + b"]" * 99,
        b" " * 300_000,
        things(dict.fromkeys(range(600), 1)),
    ],
    ids=["empty", "protobuf", "list", "no device", "unclosed", "deep", "large", "many fields"],
)
def test_what_is_no_event_is_refused(message):
    with pytest.raises(PomariumError, match="The message"):
        read_uplink(message)


def test_saved_uplinks_are_read_once_each(saved):
    lines = [things({"par": 5}), things({"par": 5}, "b"), things(None), chirp(margin=6)]
    readings = read_file(*saved(b"\n".join(lines).decode(), "up.jsonl"))

    assert (values(readings), len(readings.rows), len(readings.notes)) == ({("d", "par"): 5}, 1, 3)
