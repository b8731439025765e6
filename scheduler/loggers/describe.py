"""How a file was understood, as plain values for JSON."""

from typing import Any

import pandas as pd

from scheduler.loggers.quantities import SCORED
from scheduler.loggers.readings import Readings
from scheduler.tables.read import Table

SHOWN_ROWS = 1000


def describe_table(table: Table) -> dict[str, Any]:
    first = table.rows.head(SHOWN_ROWS)
    return {
        "kind": table.kind.name,
        "rows": len(table.rows),
        "columns": list(table.rows),
        "unused_columns": list(table.unused),
        "first_rows": first.astype(object).where(first.notna(), None).to_dict("records"),
    }


def describe_readings(readings: Readings) -> dict[str, Any]:
    """One channel for each column of the file, however many sensors share it."""
    rows, channels = readings.rows, readings.channels
    times = scored if len(scored := rows.time[rows.quantity.isin(SCORED)]) else rows.time
    first, last = (
        f"{pd.Timestamp(end(), unit='s'):%Y-%m-%dT%H:%M:%SZ}" if len(times) else None for end in (times.min, times.max)
    )
    described = []
    for (key, quantity), own in channels.groupby(["key", "quantity"], sort=False):
        averaged = own["count"] - own.impossible
        mean = round(float((own["mean"] * averaged).sum() / averaged.sum()), 6) if averaged.any() else None
        described.append(
            {
                "column": own.column.iloc[0],
                "key": key,
                "index": own["index"].to_numpy(object, na_value=None)[0],
                "quantity": quantity,
                "unit": ", ".join(own.unit.unique()),
                "sensors": list(own.sensor.unique()),
                "count": int(own["count"].sum()),
                "missing": int(own.missing.sum()),
                "impossible": int(own.impossible.sum()),
                "mean": mean,
            }
        )
    about = {"kind": "readings", "format": readings.format, "first_utc": first, "last_utc": last}
    return about | {"channels": described, "notes": readings.notes}
