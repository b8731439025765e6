import json
from datetime import datetime, timedelta

import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from db import sensors
from engine.errors import PomariumError
from scheduler.loggers.quantities import SCORED, meaning_of
from scheduler.loggers.read import NeedsTimezone, Readings, read_file
from scheduler.tables import kinds

AIR, RH = "air_temperature", "relative_humidity"
HOBOWARE = """"Plot Title: Row 3"
"#","Date Time, GMT-05:00","Temp, °F (LGR S/N: 71, SEN S/N: 1)","Temp, °F (LGR S/N: 71, SEN S/N: 2)",\
"RH, % (LGR S/N: 71, SEN S/N: 2)","Intensity, Lux (LGR S/N: 71, SEN S/N: 3)","End Of File (LGR S/N: 71)"
1,06/21/25 07:00:00 AM,50.000,68.000,101.500,"5,400.0",
2,06/21/25 08:00:00 AM,-888.880,-888.880,-888.880,,Logged
"""
TOA5 = """"TOA5","North","CR1000X","4512","Std.06","CPU:a.CR1X","1","Hourly"
"TIMESTAMP","RECORD","PTemp_C_Avg","AirTC_Avg","AirTC_Max","RH","PAR_Avg(1)","PAR_Avg(2)","PAR_Tot"
"TS","RN","Deg C","Deg C","Deg C","%","umol/s/m^2","umol/s/m^2","mmol/m^2"
"","","Avg","Avg","Max","Smp","Avg","Avg","Tot"
"2025-06-21 12:00:00",45001,31,20,25,"NAN",100,200,9
"2025-06-21 13:00:00",45002,31,-7999,25,"NAN","NAN",7999,9
"""
ZENTRA = """z6-7,Port1,Port1,Port2,Port3,Port8
# Records: 1,ATMOS 14,ATMOS 14,PAR,PAR,Barometer
Timestamps, °C Air Temperature, RH Relative Humidity, µmol·m⁻²·s⁻¹ PPFD, µmol·m⁻²·s⁻¹ PPFD, °C Logger Temperature
06/21/2025 12:00:00 PM,20,0.55,100,200,31
"""
DAVIS = """                  Temp     Hi   Out    Dew     In
  Date    Time     Out   Temp   Hum    Pt.   Temp
-------------------------------------------------
 6/21/25  12:00p  41.0   42.0    50   24.0   70.0
 6/21/25  12:30p   ---    ---   ---    ---   70.0
"""
SAMPLES = {
    "HOBOware": (HOBOWARE, {("71", AIR): 20, ("71", RH): 101.5, ("71", "par"): 100}),
    "HOBOware in German": (
        '"Diagrammtitel: a"\n"Nr.";"Datum Zeit, GMT+02:00";"Temp., °C (LGR S/N: 71, SEN S/N: 71)";'
        '"RF, % (LGR S/N: 71, SEN S/N: 71)"\n1;21.06.2025 14:00:00;20,125;55,500\n2;21.06.2025 14:01:00;;-888,88\n',
        {("71", AIR): 20.125, ("71", RH): 55.5},
    ),
    "HOBOware with the date and time apart": (
        '"#","Date","Time, GMT+01:00","Temp, °C (LGR S/N: 71, SEN S/N: 1, LBL: soil)",'
        '"Temp, °C (LGR S/N: 71, SEN S/N: 2)"\n'
        "1,21/06/2025,13:00:00,15.0,20.0\n",
        {("71", AIR): 20},
    ),
    "HOBOmobile": (
        'Serial Number:71\n"Date Time - GMT -05:00","Temp, (*F)","RH, (%)","DewPt, (*F)"\n'
        "2025-06-21 07:00:00,68,55,51\n",
        {("71", AIR): 20, ("71", RH): 55},
    ),
    "HOBOlink": (
        '"Line#","Date","Temperature (S-TMB 71:1-1), *C","Temperature (S-THB 71:2-1), *C","RH (S-THB 71:2-2), %"\n'
        "1,06/21/25 07:00:00 -0500,15,20,55\n",
        {("71", AIR): 20, ("71", RH): 55},
    ),
    "a temperature beside the soil's": (
        "time,temperature,soil_temperature,moisture\n2025-06-21 12:00,２０,15,0.3\n",
        {("Row 3", AIR): 20},
    ),
    "HOBOconnect": (
        "#,Date-Time (PDT),Ch:1 - Temperature (°C),Ch:2 - RH (%),Dew Point (°C)\n1,6/21/2025 5:00,20,55,11\n",
        {("Row 3", AIR): 20, ("Row 3", RH): 55},
    ),
    "TOA5": (TOA5, {("4512", AIR): 20, ("4512 1", "par"): 100, ("4512 2", "par"): 200}),
    "ZENTRA": (ZENTRA, {("z6-7", AIR): 20, ("z6-7", RH): 55, ("z6-7 Port 2", "par"): 100, ("z6-7 Port 3", "par"): 200}),
    "LI-COR": (
        "Model:\tLI-1500\nTimestamp:\t20250621 11:59:00\nDATAH\tRecord\tDate\tTime\tINPUT1\tINPUT2\tCHK\n"
        "DATA\t0000000\t2025-06-21\t12:00:00.003\t100.125\t200.00\t 21\n",
        {("Row 3 INPUT1", "par"): 100.125, ("Row 3 INPUT2", "par"): 200},
    ),
    "WeatherLink, in °F that only its dew point shows": (DAVIS, {("Row 3", AIR): 5, ("Row 3", RH): 50}),
    "WeatherLink with tabs": (
        "\t\tTemp\tLow\tOut\tIn \nDate\tTime\tOut\tTemp\tHum\tHum\n21/06/2025\t12:00\t20.0\t19.0\t55\t40\n",
        {("Row 3", AIR): 20, ("Row 3", RH): 55},
    ),
    "WeatherLink.com": (
        '"Home farm"\n"6/21/25 12:00 AM : 1 Day"\n"Date & Time","Inside Temp - °F","Temp - °F","High Temp - °F",'
        '"Hum - %","Rain Rate - in/hr"\n"6/21/25 12:00 PM","70","68","69","55","--"\n',
        {("Home farm", AIR): 20, ("Home farm", RH): 55},
    ),
    "our own table": (
        "time,sensor,par,branch_angle\n2025-06-21T14:00:00+02:00,007,100,\n2025-06-21T12:00Z,NA,,45\n",
        {("007", "par"): 100, ("NA", "branch_angle"): 45},
    ),
    "wide": (
        "time,top temp,top rh,low-2 PAR,PAR high,east temp,east rh\n1750507200,20,55,100,200,21,56\n",
        {("Row 3 top", AIR): 20, ("Row 3 top", RH): 55, ("Row 3 east", AIR): 21, ("Row 3 east", RH): 56}
        | {("Row 3 low-2", "par"): 100, ("Row 3 high", "par"): 200},
    ),
    "long": (
        "Timestamp;Device;Variable;Value;Unit\n21.06.2025 12.00;a;temp;68;°F\n21.06.2025 12.00;a;rh;55,5;%\n"
        "21.06.2025 12.00;b;air_temperature;21;°C\n",
        {("a", AIR): 20, ("a", RH): 55.5, ("b", AIR): 21},
    ),
    "names under any heading": (
        "Year,Month,Day,Hour,Messpunkt,PPFD\n2025,6,21,12,a,100\n2025,6,21,12,b,200\n"
        "2025,6,21,13,a,NA\n2025,6,21,13,b,NA\n",
        {("a", "par"): 100, ("b", "par"): 200},
    ),
    "units in cells": ("time,temp,rh\n45829.5,68 °F,55%\n", {("Row 3", AIR): 20, ("Row 3", RH): 55}),
}


def scored(readings):
    rows = readings.rows[readings.rows.quantity.isin(SCORED)]
    assert set(rows.time) == {1_750_507_200}  # noon UTC on 21 June 2025
    return dict(zip(zip(rows.sensor, rows.quantity, strict=True), rows.value, strict=True))


def moments(readings):
    return list(pd.to_datetime(readings.rows.time, unit="s").dt.strftime("%m-%d %H:%M"))


def table(*times):
    return "time,par\n" + "".join(f"{time},{value}\n" for value, time in enumerate(times))


@pytest.mark.parametrize("sample", SAMPLES)
def test_each_format_gives_its_sensors_and_values(saved, sample):
    text, expected = SAMPLES[sample]

    assert scored(read_file(*saved(text, "Row 3 2025-06-22 10_15_00 PDT (2).csv"), "UTC")) == pytest.approx(expected)


def test_a_workbook_takes_its_zone_from_another_sheet_and_skips_raw_counts(saved):
    head = [["z6-7", "Port 1"], ["Records: 2", "ATMOS 14"], ["Timestamp", " °C Air Temperature"]]
    sheets = {
        "Processed Data Config 1": [*head, [datetime(2025, 6, 21, 23, 30), 20], [datetime(2025, 6, 22), 19]],
        "Raw Data Config 1": [*head, [datetime(2025, 6, 21, 23, 30), 7000]],
        "Processed Data Config 2": [*head, [datetime(2025, 6, 22, 5), 18]],
        "Metadata": [["Location", "Time Zone", "UTC+03"]],
    }
    readings = read_file(*saved(sheets, "z.xlsx"), "Asia/Tokyo")

    assert (moments(readings), set(readings.rows.sensor)) == (["06-21 20:30", "06-21 21:00", "06-22 02:00"], {"z6-7"})


@pytest.mark.parametrize(
    ("heading", "quantity", "unit"),
    [
        ("Temperature in °F", "temperature", "°F"),
        ("TempF", "temperature", "°F"),
        ("Lufttemperatur [°C]", AIR, "°C"),
        ("Temp inside canopy", AIR, ""),
        ("TA_1_1_1", AIR, ""),
        ("Soil T (5 cm)", "soil_temperature", ""),
        ("Humedad relativa", RH, ""),
        ("soil humidity", "soil_humidity", ""),
        ("Intensity, lum/ft²", "par", "lum/ft²"),
        ("Light (W/m²)", "light", "W/m²"),
        ("PAR (mV)", "other_par", "other"),
        ("CO2 (µmol/mol)", "co2_μmol", "other"),
        ("Limb angle (°)", "branch_angle", "°"),
        ("Wind angle", "wind_angle", ""),
    ],
)
def test_a_heading_gives_its_quantity_and_unit(heading, quantity, unit):
    assert (meaning_of(heading).quantity, meaning_of(heading).unit) == (quantity, unit)


def test_the_choice_for_a_bare_temp_is_reported_and_can_be_changed(saved):
    text = "time,Temp,Water Content,Temp,RH\n2025-06-21T12:00Z,15,0.2,20,55\n"
    chosen = read_file(*saved(text))
    changed = read_file(*saved(text), mapping={"Temp": "air_temperature °F", "Temp #2": "leaf", "RH": "ignore"})

    assert list(chosen.channels.quantity) == ["soil_temperature", "water_content", AIR, RH]
    assert '"Temp" is read as soil temperature' in chosen.notes[0]
    assert scored(changed) == pytest.approx({("file", AIR): -9.444444})
    with pytest.raises(PomariumError, match='no column is headed "Wind"'):
        read_file(*saved(text), mapping={"Wind": "ignore"})


def test_codes_wet_nights_and_lux_are_noted(saved):
    notes = " ".join(read_file(*saved(HOBOWARE, encoding="cp1252")).notes)

    assert all(part in notes for part in ("left out: 3.", "saturation: 1.", "54 lux"))


def test_thousands_are_not_taken_for_decimals_beside_a_column_of_decimal_commas(saved):
    rows = read_file(*saved("time;par;rh\n2025-06-21 12:00;1,046;55,5\n2025-06-21 13:00;955;55,125\n"), "UTC").rows

    assert list(rows.value) == [1046, 955, 55.5, 55.125]


def test_a_header_with_no_rows_gives_no_readings_and_says_so(saved):
    for text in (TOA5[: TOA5.index('"2025')], "time,sensor,par\n"):
        readings = read_file(*saved(text))

        assert (len(readings.rows), readings.notes[-1]) == (0, "It holds no readings.")


def test_a_file_with_no_zone_names_its_sensors_and_the_option(saved):
    with pytest.raises(NeedsTimezone, match="--timezone") as raised:
        read_file(*saved(TOA5))

    assert raised.value.sensors == ["4512", "4512 1", "4512 2"]


def test_an_offset_with_no_sign_is_not_taken_for_utc(saved):
    with pytest.raises(NeedsTimezone):
        read_file(*saved(HOBOWARE.replace("GMT-05", "GMT 05")))


def test_rows_that_run_over_midnight_settle_the_order_of_dates(saved):
    times = ("04/09/14 23:00", "04/09/14 23:30", "05/09/14 00:00")

    assert moments(read_file(*saved(table(*times)), "UTC"))[-1] == "09-05 00:00"


@pytest.mark.parametrize("spelling", ["%y/%m/%d", "%d/%m/%y", "%m/%d/%y"])
def test_two_digit_years_are_read_in_each_of_hobowares_orders(saved, spelling):
    times = pd.date_range("2014-09-04 22:00", periods=4, freq="h").strftime(f"{spelling} %H:%M")

    assert read_file(*saved(table(*times)), "UTC").rows.time.min() == 1_409_868_000


@pytest.mark.parametrize("times", [("03/04/25 10:00", "03/04/25 11:00"), ("01/05/2025 12:00", "01/06/2025 12:00")])
def test_an_open_order_of_dates_is_asked_for(saved, times):
    with pytest.raises(PomariumError, match="--date-order"):
        read_file(*saved(table(*times)), "UTC")

    assert moments(read_file(*saved(table(*times)), "UTC", "mdy"))[0][:5] == times[0][:5].replace("/", "-")


def test_times_that_a_spreadsheet_saved_keep_their_hours(saved):
    times = ("6/21/2025 12:05 AM", "6/21/2025 1:05:00 pm", "6/21/2025 12:05 p.m.", "6/21/2025 9:05", "6/21/2025 24:00")

    assert moments(read_file(*saved(table(*times)), "UTC")) == [
        *("06-21 00:05", "06-21 13:05", "06-21 12:05", "06-21 09:05", "06-22 00:00")
    ]


def test_a_row_with_no_sound_time_is_left_out_by_its_line(saved):
    times = ("2025-06-21 23:00", "2025-06-22", *(f"2025-06-22 0{hour}:00" for hour in range(1, 8)))
    readings = read_file(*saved(table(*times, "2025-06-22", "2025-06-22 25:00", "")), "UTC")

    assert moments(readings)[:2] == ["06-21 23:00", "06-22 00:00"]
    assert readings.notes == ["Rows with no time that can be read, left out: 3 (lines 11, 12, 13)."]
    with pytest.raises(PomariumError, match=r"line 2.*time of day"):
        read_file(*saved(table("2025-06-21", "2025-06-22")), "UTC")


def test_a_clock_that_ignores_the_start_of_summer_time_stays_on_standard_time(saved):
    readings = read_file(*saved(table(*(f"2025-03-09 0{hour}:00" for hour in (1, 2, 3)))), "America/Chicago")

    assert moments(readings) == ["03-09 07:00", "03-09 08:00", "03-09 09:00"]


def test_new_headings_in_the_middle_of_a_file_are_refused(saved):
    with pytest.raises(PomariumError, match="line 3: new headings"):
        read_file(*saved(table("2025-06-21T10:00Z") + "time,rh\n2025-06-21T11:00Z,55\n"))


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    zone=st.sampled_from(["America/Chicago", "Europe/Dublin", "Pacific/Auckland"]),
    step_min=st.sampled_from([7, 30, 60]),
    minute=st.integers(0, 59),
    spelling=st.sampled_from(["%Y-%m-%d %H:%M", "%m/%d/%y %I:%M:%S %p", "%d.%m.%Y %H:%M"]),
    backwards=st.booleans(),
)
def test_both_passes_of_the_repeated_hour_come_back_in_utc(saved, zone, step_min, minute, spelling, backwards):
    eve = {"America/Chicago": (11, 1), "Europe/Dublin": (10, 25), "Pacific/Auckland": (4, 4)}[zone]
    start = datetime(2025, *eve) + timedelta(minutes=minute)
    utc = pd.date_range(start, start + timedelta(2), freq=f"{step_min}min", tz="UTC")[:: -1 if backwards else 1]
    text = "".join(f"{time},{sensor},1\n" for time in utc.tz_convert(zone).strftime(spelling) for sensor in "ab")
    rows = read_file(*saved("time,sensor,par\n" + text), zone).rows

    assert list(rows.time) == [time.timestamp() for time in utc for _ in "ab"]


def test_a_table_and_readings_with_the_same_headings_are_told_apart(saved):
    assert read_file(*saved("block,date,crew\nA,2025-06-21 10:00,Blue\n")).kind is kinds.PRUNINGS
    assert isinstance(read_file(*saved("block,date,temp\nA,2025-06-21T10:00Z,20\n")), Readings)


def test_inspect_describes_readings_tables_and_scans(saved, pomarium, row_file, row):
    readings = pomarium("inspect", saved(HOBOWARE)[0])
    counts = pomarium("inspect", saved("tree,count\n[b]1,\n")[0], "--json")
    scan = json.loads(pomarium("inspect", row_file, "--json").out)

    assert "first utc: 2025-06-21T12:00:00Z" in readings.out
    assert json.loads(counts.out)["first_rows"] == [{"tree": "[b]1", "count": None}]
    assert (scan["points"], scan["epsg"], scan["units"], scan["up"]) == (len(row.truth.scan.xyz_m), 32632, "m", "z")
    assert scan["min"][0] < 358_123.456 < scan["max"][0]


@pytest.mark.parametrize("sensor", ["North light", "Row 3"])
def test_sensors_whose_names_are_shaped_like_dates_stay_apart(pomarium, farm, tmp_path, sensor):
    rows = "".join(f"2025-07-03T0{hour}:00Z,{sensor} {n},{100 * n}\n" for hour in range(4) for n in (1, 2))
    (tmp_path / "light.csv").write_text(f"time,sensor,par\n{rows}")

    pomarium("import", tmp_path / "light.csv")

    with farm.database.connect() as conn:
        assert sensors.all_sensors(conn).name.tolist() == [f"{sensor} 1", f"{sensor} 2"]
