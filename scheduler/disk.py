"""Files that outlast a power cut, and scratch folders that tell whether their process still lives."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import mkdtemp

from filelock import FileLock, Timeout

SCRATCH, HOLD = "scratch", ".held"


def sync(path: Path) -> None:
    """Put a file's content, or a folder's list of names, on the disk. Windows needs no help with a folder."""
    if os.name == "nt" and path.is_dir():
        return
    descriptor = os.open(path, os.O_RDWR if os.name == "nt" else os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def move_for_good(path: Path, target: Path) -> None:
    sync(path)
    path.replace(target)
    sync(target.parent)


def link_or_copy(path: Path, target: Path) -> None:
    """For a file that never changes. On the same disk, it then takes no more room."""
    try:
        os.link(path, target)
    except OSError:
        shutil.copyfile(path, target)


def remove(path: Path) -> None:
    shutil.rmtree(path, ignore_errors=True) if path.is_dir() and not path.is_symlink() else path.unlink(missing_ok=True)


@contextmanager
def whole_file(folder: Path, path: Path) -> Iterator[Path]:
    """Yields a place to write at. The file then appears at `path`, within the farm's `folder`, whole or not at all."""
    with scratch(folder, "file") as own:
        yield own / path.name
        move_for_good(own / path.name, path)


@contextmanager
def syncing(folder: Path) -> Iterator[None]:
    """Whatever is written straight into the folder meanwhile is on the disk by the end."""
    before = _times_ns(folder)
    yield
    for name, time_ns in _times_ns(folder).items():
        if before.get(name) != time_ns:
            with suppress(FileNotFoundError):
                sync(folder / name)
    sync(folder)


def _times_ns(folder: Path) -> dict[str, int]:
    found = {}
    for entry in list(os.scandir(folder)):
        with suppress(FileNotFoundError):
            found[entry.name] = entry.stat().st_mtime_ns
    return found


@contextmanager
def scratch(folder: Path, label: str) -> Iterator[Path]:
    """A folder within the farm's. It holds a lock, which the system lets go however the process ends."""
    with _turn(folder):
        (folder / SCRATCH).mkdir(exist_ok=True)
        own = Path(mkdtemp(prefix=f"{label}-", dir=folder / SCRATCH))
        (hold := FileLock(own / HOLD, thread_local=False)).acquire()
    try:
        yield own
    finally:
        with _turn(folder):
            hold.release()
            remove(own)


def at_work(folder: Path, label: str = "") -> bool:
    """Whether a living process has a scratch folder with this label, or any."""
    with _turn(folder):
        return any(map(_is_held, (folder / SCRATCH).glob(f"{label}-*" if label else "*")))


def abandoned(folder: Path) -> list[Path]:
    """The scratch folders of processes that were killed."""
    with _turn(folder):
        return [each for each in (folder / SCRATCH).glob("*") if not _is_held(each)]


def _turn(folder: Path) -> FileLock:
    """Or a folder could be taken for abandoned between its making and its locking."""
    return FileLock(folder / f"{SCRATCH}.lock", poll_interval=0.002)


def _is_held(own: Path) -> bool:
    try:
        if (own / HOLD).exists():
            with FileLock(own / HOLD, timeout=0):
                pass
    except Timeout:
        return True
    return False
