"""A damaged file is read or refused. Any other exception is a fault."""

import re
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.errors import PomariumError
from tests.limits.samples import parts_of, read, sound_files, zipped

AWKWARD = [
    *(b"", b"0", b"-1", b"1e999", b"nan", b"9" * 30, b"4294967295", b"0001-01-01", b"24:00", b"null", b"[]", b"{}"),
    *(b'"', b"\n", b"\r", b",", b";", b"\0", b"\xff", b"\\ud800", "٣".encode(), "²".encode(), b"time", b"value"),
]
CHANGES = st.lists(st.tuples(st.integers(0, 9999), st.integers(0, 4), st.sampled_from(AWKWARD)), min_size=1, max_size=3)


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    return sound_files(tmp_path_factory.mktemp("sound"))


def damaged(content, changes):
    """Each change puts something awkward in the place of a few words. In an archive, one part is damaged."""
    if content.startswith(b"PK"):
        parts = parts_of(content)
        names = [name for name in parts if not re.search("docProps|theme", name)]
        name = names[changes[0][0] % len(names)]
        return zipped(parts | {name: damaged(parts[name], changes)})
    words = re.findall(rb"\w+|\W", content)
    for place, count, awkward in changes:
        words[place % len(words) : place % len(words) + count] = [awkward]
    return b"".join(words)


@pytest.mark.filterwarnings("ignore")  # Libraries remark on the damage too.
@pytest.mark.parametrize("kinds", ["ply|pcd|e57|pts|xyz", "csv|xlsx", "log", "jsonl|message", "geojson|kml|zip"])
def test_damage_gives_a_result_or_a_message(sound, tmp_path, kinds):
    names = [name for name in sound if re.search(rf"\.({kinds})$", name)]
    for name in names:
        (tmp_path / name).write_bytes(sound[name])
        assert read(tmp_path / name) is not None

    @given(st.sampled_from(names), CHANGES)
    def check(name, changes):
        (tmp_path / name).write_bytes(damaged(sound[name], changes))
        with suppress(PomariumError):
            read(tmp_path / name)

    check()
