"""A small simulated farm, and its exports as they were when it was stored. Every later version must give the same.

`python -m tests.storage.stored_farm` stores one at the newest migration. Never make that of a release again.
"""

import io
import json
from dataclasses import replace
from datetime import date, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np
import pandas as pd
from PIL import Image
from sqlalchemy import insert, select

from db import dumping, learning, sensors, trees
from db.connect import writing
from db.migrating import known_revisions
from db.models import Base
from engine.pruning.choosing import Mark
from engine.simulate.photos.layers import render_tree
from engine.simulate.photos.scenes import Library
from engine.trim.examples import simulated
from engine.trim.scheme.weights import load_scheme, scheme_bytes
from scheduler.backups.saving import save_backup
from scheduler.crop.facts import change_settings
from scheduler.crop.hand_counts import draw_trees
from scheduler.demo.records import give
from scheduler.details import Details
from scheduler.exporting.registry import PRODUCTS, export
from scheduler.exporting.scope import Scope
from scheduler.farm import Farm
from scheduler.importing import take_in
from scheduler.orchard.corrections import fix_count, merge_trees, tag_trees
from scheduler.plans.giving import give_plans
from scheduler.plans.marking import mark_limb
from scheduler.plans.rules import save_rules
from scheduler.scores.methods import Method, save_method
from scheduler.sensors.editing import rename_sensor
from scheduler.sensors.live import receive
from scheduler.worker import plan_now, rescore_now, see_through
from tests.learning.conftest import LONG, spindle, store_skeletons
from tests.plans.conftest import Manager
from tests.pruning.conftest import build
from tests.records.conftest import Orchard
from tests.records.test_canopies import PERSON, drive
from tests.scores.conftest import TREE, hung_in, readings_csv, sensors_csv

FOLDER = Path(__file__).with_name("farms")
OF_ONE_BLOCK = "thinning", "hand-counts", "zones", "spray-zones"  # The other block has too few trees.
STAND_INS = {int: 1, float: 1.0, bool: False, bytes: b"\0", date: date(2025, 1, 1), datetime: datetime(2025, 1, 1)}


def exports_of(farm):
    """Every table that can be exported, by the name of its file."""
    wanted = {what: product.table_formats[0] for what, product in PRODUCTS.items() if product.table}
    scopes = dict.fromkeys(OF_ONE_BLOCK, Scope(farm, ("North",)))
    return {f"{what}{suffix}": export(what, scopes.get(what, Scope(farm)), suffix) for what, suffix in wanted.items()}


def fill(farm):
    manager, orchard = Manager(farm), Orchard(farm, rows=2, length=8)
    give(farm, "blocks.csv", f"block,lat,lon,timezone,system\nNorth,47,{TREE.longitude},UTC,tall-spindle\nalder,,,,")
    give(farm, "seasons.csv", "block,year,full_bloom,harvest\nNorth,2025,2025-04-20,2025-09-15")
    orchard.scan()
    drive(orchard, "2025-08-25", np.linspace(1, 3, 16), [PERSON, PERSON | {"kind": "gap"}])
    give(
        farm,
        "counts.csv",
        "block,tree,date,fruit_count\nalder,b,2025-08-01,30\nalder,Á,2025-08-01,\nalder,C,2025-08-01,4",
    )
    ids = manager.ask(trees.of_block, 1).index.tolist()
    fix_count(farm, ids[5], 1, 31)
    tag_trees(farm, ids[:2], ["b", "Z", "é"])
    merge_trees(farm, ids[-1], "R2-T7")
    change_settings(farm, 1, hand_counts=6)
    draw_trees(farm, Scope(farm, ("North",)).crops()[0], seed=1)
    give(
        farm,
        "hand.csv",
        "block,tree,date,hand_count\n" + "".join(f"North,1-{n},2025-08-21,{170 + 9 * n}\n" for n in range(1, 7)),
    )

    save_rules(farm, 1, {"in_alley": None})
    bare, first = [spindle(build.__wrapped__(), seed) for seed in range(2)], "row == 1 and position < 3"
    store_skeletons(farm, orchard.dormant_scan(where=first), bare)
    mark_limb(farm, ids[0], manager.plans().skeleton[ids[0]], LONG, Mark.CUT)
    manager.plans()
    give_plans(farm, 1, "Home", date(2026, 1, 16))
    left = replace(bare[0], around_m=bare[0].node_m[(bare[0].node_limb == 0) | (bare[0].node_limb >= LONG)])
    store_skeletons(farm, orchard.dormant_scan("2026-02-01", where=first), [left, bare[1]])
    manager.prune("North,R1-T1,2026-01-20,Home,", "North,R1-T4,2025-07-10,Home,0.2")
    sensed = hung_in("R1-T4")
    give(farm, "sensors.csv", sensors_csv(sensed))
    give(farm, "readings.csv", readings_csv(sensed))
    rename_sensor(farm, manager.ask(sensors.all_sensors).index[0], "Renamed")
    save_method(farm, 1, Method())
    plan_now(farm)
    rescore_now(farm)
    event = {"deviceInfo": {"deviceName": "gate"}, "time": "2025-06-21T12:00:00Z", "fPort": 1}
    for more in ({"object": {"temperature": -0.0}}, {"fCnt": 2}):
        receive(farm, json.dumps(event | more).encode(), "webhook")

    rng, picture = np.random.default_rng(900_003), io.BytesIO()
    Image.fromarray(simulated(rng, Library.render(1, 900_001), render_tree(rng, 0), 320).picture.rgb).save(
        picture, "jpeg"
    )
    details = Details("tree.jpg", "North", date(2026, 1, 5), tree="R2-T1")
    see_through(farm, take_in(farm, io.BytesIO(picture.getvalue()), details).job_id, lambda share: None)
    with writing(farm.database) as conn:
        scheme = replace(load_scheme(), weights={})  # The network's own would not fit.
        facts = {"made_at": datetime(2026, 3, 1), "replaced": 0, "kinds": [], "note": "Not in use."}
        learning.add_version(conn, **facts, weights=scheme_bytes(scheme, "learn"))


def fill_the_rest(farm):
    """A row of stand-in values in each table that is still empty. Returns their names."""
    with writing(farm.database) as conn:
        empty = [each for each in Base.metadata.sorted_tables if conn.execute(select(each).limit(1)).first() is None]
        for table in (each for each in dumping.our_tables(conn) if each.name in {x.name for x in empty}):
            row = {x.name: STAND_INS.get(x.type.python_type, "{}") for x in table.c}
            conn.execute(
                insert(table), row | {x.parent.name: conn.scalar(select(x.column)) for x in table.foreign_keys}
            )
    return [each.name for each in empty]


def main():
    path = FOLDER / f"{known_revisions()[0]}.zip"
    with TemporaryDirectory() as folder:
        fill(farm := Farm(Path(folder)))
        print("Tables with only a stand-in row:", ", ".join(fill_the_rest(farm)) or "none")
        saved = save_backup(farm, path)
        with ZipFile(path.with_suffix(".exports.zip"), "w", ZIP_DEFLATED) as archive:
            for name, content in exports_of(farm).items():
                archive.writestr(name, content)
                print(name, len(pd.read_csv(io.BytesIO(content))) if name.endswith(".csv") else "")
    print(f"{path}: {saved.in_words()}, {path.stat().st_size / 1000:.0f} kB")


if __name__ == "__main__":
    main()
