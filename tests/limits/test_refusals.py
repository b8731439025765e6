"""Past a limit, or where a header claims more than its file holds, the refusal is quick and takes little memory."""

import json
import os
import re
import struct
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from safetensors import safe_open
from safetensors.numpy import save

from tests.limits.samples import CHIRP, parts_of, sound_files, zipped

ROOT = Path(__file__).parents[2]
HEADINGS = b"time,sensor,par\n"


def workbook(sound, rows, **more):
    parts, sheet = parts_of(sound["readings.xlsx"]), "xl/worksheets/sheet1.xml"
    parts[sheet] = parts[sheet].replace(b"</sheetData>", rows + b"</sheetData>")
    return zipped(parts | {f"xl/{name}.xml": content for name, content in more.items()})


def claiming(archive, size):
    """With another size for its last part in its index."""
    struct.pack_into("<I", content := bytearray(archive), archive.rindex(b"PK\x01\x02") + 24, size)
    return content


def e57_claiming(sound, points):
    """Each page of 1,024 bytes ends with its CRC-32C."""
    content = b"".join(sound[at : at + 1020] for at in range(0, len(sound), 1024))
    content = content.replace(b'recordCount="12"', b'recordCount="%d"' % points, 1)
    content = re.sub(rb"\[\{\w{7}", b"[{", content, count=1)  # A shorter id makes up for the longer count.
    pages = []
    for at in range(0, len(content), 1020):
        crc = 0xFFFFFFFF
        for byte in (page := content[at : at + 1020]):
            crc ^= byte
            for _ in range(8):
                crc = crc >> 1 ^ 0x82F63B78 * (crc & 1)
        pages.append(page + struct.pack(">I", crc ^ 0xFFFFFFFF))
    return b"".join(pages)


def packed_pcd(sound, points, packed_bytes):
    header = sound["binary_compressed.pcd"].partition(b"DATA")[0].replace(b" 48", b" %d" % points)
    return header + b"DATA binary_compressed\n" + struct.pack("<II", packed_bytes, 12 * points) + bytes(packed_bytes)


def weights(name, **changes):
    with safe_open(ROOT / "engine" / "weights" / f"{name}-fast.safetensors", "numpy") as file:
        architecture = json.loads(file.metadata()["architecture"]) | changes
        return save({key: file.get_tensor(key) for key in file.keys()}, {"architecture": json.dumps(architecture)})  # noqa: SIM118


def polygon(corners):
    return json.dumps({"type": "Polygon", "coordinates": [corners.tolist()]}).encode()


def hostile_files(sound):
    """Each one's content, and what its refusal says."""
    rng, one = np.random.default_rng(0), b"<v>1</v></c></row>"
    laughs = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
    long_text = b"<sst><si><t>" + b"a" * 30_000 + b"</t></si></sst>"
    properties = b"".join(b"property int p%d\n" % n for n in range(2000)) + b"end_header\n"
    mixed = (b"2025-06-21 12:00,s%d,q%d,1\n" % (n, kind) for n in range(1001) for kind in (n, 1001))
    return {
        "rows.csv": (HEADINGS + b"\n" * 10_000_001, "10,000,000 rows"),
        "columns.csv": (HEADINGS + b"a," * 3000, "2,000 columns"),
        "cells.csv": (HEADINGS + b"a," * 1999 + b"\na,b,c" * 30_000, "50,000,000 cells"),
        "line.csv": (HEADINGS * 3 + b"a," * 5_000_000, "1,000,000 characters a line"),
        "aligned.csv": (b"time  par\n" + b"a " * 400_000, "2,000 columns"),
        "cell.csv": (HEADINGS + b"a,b," + b"c" * 40_000, "line 2: a cell is past the limit of 32,767"),
        "sensor.csv": (HEADINGS + b"2025-06-21 12:00," + b"s" * 201 + b",1", "200 characters"),
        "wide.csv": (b"\n".join([b",".join(b"h%d" % n for n in range(2000))] * 50), "not those of any table"),
        "mix.csv": (b"time,sensor,quantity,value\n" + b"".join(mixed), "2,000 quantities"),
        "large.xlsx": (claiming(workbook(sound, b""), 600 << 20), "512 MB unpacked"),
        "lying.xlsx": (claiming(workbook(sound, b"", more=bytes(9 << 20)), 100), "not a sound xlsx"),
        "far.xlsx": (workbook(sound, b'<row><c r="ZZ1000000">' + one), "50,000,000 cells"),
        "far_in_lower_case.xlsx": (workbook(sound, b"<row><c r = 'zz1000000'>" + one), "50,000,000 cells"),
        "far_row.xlsx": (workbook(sound, b'<row r="900000000"><c>' + one), "50,000,000 cells"),
        "shared.xlsx": (
            workbook(sound, (b"<row>" + b'<c t="s"><v>0</v></c>' * 100 + b"</row>") * 1000, sharedStrings=long_text),
            "512 MB unpacked",
        ),
        "parts.xlsx": (workbook(sound, b"", **{f"p{n}": b"" for n in range(2000)}), "2,000 parts"),
        "large.zip": (claiming(sound["shapes.zip"], 60 << 20), "50 MB unpacked"),
        "bzip.zip": (zipped({"a.kml": sound["blocks.kml"]}, zipfile.ZIP_BZIP2), "ordinary zip"),
        "entities.kml": (f'<!DOCTYPE kml [<!ENTITY e0 "a">{laughs}]><kml>&e9;</kml>'.encode(), "entities"),
        "deep.kml": (b"<Placemark>" * 100_000 + b"</Placemark>" * 100_000, "32 levels"),
        "deep.geojson": (b"[" * 100_000, "32 levels"),
        "scribble.geojson": (polygon(rng.uniform(0, 1, (20_000, 2)).round(5)), "crosses itself"),
        "number.geojson": (sound["blocks.geojson"].replace(b"45.01", b"9" * 400), "cannot be read"),
        "corners.geojson": (polygon(np.zeros((200_001, 2), int)), "200,000 corners"),
        "values.json": (b"[" + b"[]," * 10_000_000 + b"[]]", "20,000,000 values"),
        "fields.jsonl": (
            "\n".join(json.dumps(CHIRP | {"object": {f"f{n}": 1}}) for n in range(2001)).encode(),
            "2,000 quantities",
        ),
        "deep.message": (b'{"a":' * 33 + b"1" + b"}" * 33, "32 levels"),
        "claims.e57": (e57_claiming(sound["posed.e57"], 250_000_000), "too few bytes for its 250,000,000 points"),
        "claims.pcd": (packed_pcd(sound, 250_000_000, 100), "no room for its 250,000,000 points"),
        "large.pcd": (packed_pcd(sound, 180_000_000, 25 << 20), "limit of 2 GB"),
        "claims.ply": (sound["binary.ply"].replace(b"vertex 12", b"vertex 250000000"), "12 of its 250,000,000"),
        "wide.ply": (b"ply\nformat ascii 1.0\nelement vertex 99999\n" + properties + b"1\n" * 99_999, "cut short"),
        "claims.pts": (b"250000000" + sound["points.pts"][2:], "12 of its 250,000,000"),
        "wide.haenet": (weights("haenet", encoder=[3000] * 5), "claims more than the file holds"),
        "deep.dfsnet": (weights("dfsnet", layers=10**6), "claims more than the file holds"),
        "header.haenet": (struct.pack("<Q", 1 << 40) + b"{}", "not HAE-Net weights"),
    }


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces a cap on memory.")
def test_hostile_files_are_refused_within_a_cap_on_memory_and_time(tmp_path):
    files = hostile_files(sound_files(tmp_path))
    for name, (content, _) in files.items():
        (tmp_path / name).write_bytes(content)

    command = [sys.executable, "-m", "tests.limits.capped", *(tmp_path / name for name in files)]
    own = os.environ | {"OMP_NUM_THREADS": "1", "MALLOC_ARENA_MAX": "1", "ARROW_DEFAULT_MEMORY_POOL": "system"}
    child = subprocess.run(command, capture_output=True, cwd=ROOT, env=own)  # Idle reserves would count as memory.

    assert child.returncode == 0, child.stderr.decode()
    told = dict(map(json.loads, child.stdout.splitlines()))
    assert {name: told.get(name) for name, (_, why) in files.items() if not re.search(why, told.get(name, ""))} == {}
