"""A small sound file for each reader, and the way that such a file is read."""

import io
import json
import zipfile
from datetime import datetime

import numpy as np
import openpyxl
import pandas as pd
import pye57
import shapely
from pypcd4 import Encoding, PointCloud

from engine.scan.formats import is_scan, read_raw
from scheduler.exporting.formats import as_zipped_shapefile
from scheduler.loggers.describe import describe_readings, describe_table
from scheduler.loggers.read import Readings, read_file
from scheduler.loggers.uplinks import read_uplink, uplink_rows
from scheduler.orchard.outlines import read_outlines

XYZ = np.random.default_rng(0).uniform(-9, 9, (12, 3)).round(2)
LINES = "".join(f"{x} {y} {z} 90 {100 + at} 40\n" for at, (x, y, z) in enumerate(XYZ))
SQUARE = [[11, 45], [11.01, 45], [11.01, 45.01], [11, 45.01], [11, 45]]
PLY = "ply\nformat {} 1.0\nelement vertex 12\n{}end_header\n"
PLACE = "".join(f"property float {axis}\n" for axis in "xyz")
THINGS = {
    "end_device_ids": {"device_id": "d"},
    "received_at": "2025-06-21T12:00:00.123456789Z",
    "uplink_message": {"f_cnt": 3, "decoded_payload": {"TempC_SHT": "20.5", "Hum_SHT": 55, "par": {"value": 9}}},
}
CHIRP = {
    "deviceInfo": {"deviceName": "c"},
    "time": "2025-06-21T12:00:00+02:00",
    "rxInfo": [{"nsTime": "2025-06-21T10:00:01Z"}],
    "object": {"messages": [[{"measurementId": "4097", "measurementValue": 20}]]},
}
TEXTS = {
    "text.ply": PLY.format("ascii", PLACE + "".join(f"property uchar {c}\n" for c in ("red", "green", "blue"))) + LINES,
    "points.pts": f"12\n{LINES}",
    "named.xyz": "//X (m);Y (m);Z (m);R;G;B\n" + LINES.replace(" ", ";").replace(".", ","),
    "blocks.csv": 'block;lat;lon;timezone;system;Area (ac)\n"A 1";45,5;11,2;Europe/Rome;ufo;1,5\nB;;;;;2\n',
    "counts.csv": "Counts\n\nblock,row,position,date,fruit_count\nA,1,1,14/08/2025,95\nA,1,2,14/08/2025,\nTotal,,,,95",
    "sensors.csv": "sensor\tblock\trole\tfrom\tto\ns\tA\tcanopy\t2025-04-01\t1 May 2025\n",
    "hobo.log": '"Plot Title: Row 3"\n"#","Date Time, GMT-05:00","Temp, °F (LGR S/N: 71)","RH, % (LGR S/N: 71)"\n'
    "1,06/21/25 07:00:00 AM,68.000,101.500\n2,06/21/25 08:00:00 AM,-888.880,55\n",
    "toa5.log": '"TOA5","North","CR1000X","4512"\n"TIMESTAMP","RECORD","AirTC_Avg","PAR_Avg(1)"\n"TS","RN","Deg C",""\n'
    '"","","Avg","Avg"\n"2025-10-26 02:30:00",1,20,100\n"2025-10-26 02:30:00",2,"NAN",7999\n',
    "zentra.log": "z6-7,Port1,Port2\n# Records: 1,ATMOS 14,PAR\nTimestamps, °C Air Temperature, µmol·m⁻²·s⁻¹ PPFD\n"
    "06/21/2025 12:00:00 PM,20,100\n",
    "davis.log": "                  Temp   Out    Dew\n  Date    Time     Out   Hum    Pt.\n" + "-" * 35 + "\n"
    " 6/21/25  12:00p  41.0    50   24.0\n 6/21/25  12:30p   ---   ---    ---\n",
    "long.log": "time;sensor;quantity;value;unit\n1750507200;a;temp;68;°F\n1750507200;a;rh;55,5;%\n",
    "calendar.log": "year,month,day,hour,par,utc offset\n2025,3,30,1,5,+01:00\n2025,3,30,2,6,+01:00\n",
    "saved.jsonl": f"{json.dumps(THINGS)}\n{json.dumps(CHIRP)}\n",
    "things.message": json.dumps(THINGS),
    "chirp.message": json.dumps(CHIRP),
    "blocks.geojson": json.dumps(
        {"features": [{"properties": {"name": "A"}, "geometry": {"type": "Polygon", "coordinates": [SQUARE]}}]}
    ),
    "blocks.kml": "<kml><Placemark><name>A</name><Polygon><outerBoundaryIs><LinearRing><coordinates>"
    + " ".join(f"{x},{y},0" for x, y in SQUARE)
    + "</coordinates></LinearRing></outerBoundaryIs></Polygon></Placemark></kml>",
}


def sound_files(folder):
    """Each one's content, by name."""
    for encoding in (Encoding.ASCII, Encoding.BINARY, Encoding.BINARY_COMPRESSED):
        PointCloud.from_xyz_points(np.tile(XYZ, (4, 1))).save(folder / f"{encoding.value}.pcd", encoding)
    with pye57.E57(str(folder / "posed.e57"), "w") as file:
        points = {f"cartesian{axis}": column.copy() for axis, column in zip("XYZ", XYZ.T, strict=True)}
        file.write_scan_raw(points, translation=np.ones(3))
    book = openpyxl.Workbook()
    for row in (["time", "sensor", "par"], [datetime(2025, 6, 21, 12), "a", 5.5], [datetime(2025, 6, 22), "a", 7]):
        book.active.append(row)
    book.save(folder / "readings.xlsx")
    return {
        **{path.name: path.read_bytes() for path in sorted(folder.iterdir())},
        **{name: text.encode() for name, text in TEXTS.items()},
        "binary.ply": PLY.format("binary_little_endian", PLACE).encode() + XYZ.astype("<f4").tobytes(),
        "shapes.zip": as_zipped_shapefile(pd.DataFrame({"name": ["A"], "geometry": [shapely.Polygon(SQUARE)]}), "a"),
    }


def parts_of(archive):
    with zipfile.ZipFile(io.BytesIO(archive)) as file:
        return {name: file.read(name) for name in file.namelist()}


def zipped(parts, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(archive := io.BytesIO(), "w", method, compresslevel=1) as file:
        for name, content in parts.items():
            file.writestr(name, content)
    return archive.getvalue()


def read(path):
    """Whatever the file holds, if that is anything."""
    if path.suffix == ".message":
        return (uplink := read_uplink(path.read_bytes())) and uplink_rows([uplink])
    if is_scan(path, path.name):
        return read_raw(path)
    if path.suffix in (".geojson", ".kml", ".zip"):
        return read_outlines(path, path.name)
    found = read_file(path, path.name, "Europe/Rome")
    return describe_readings(found) if isinstance(found, Readings) else describe_table(found)
