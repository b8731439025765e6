"""Share the cores between threads that each run the network."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import torch


@contextmanager
def network_threads(wanted: int) -> Iterator[ThreadPoolExecutor]:
    """Up to one thread a core. Where there are fewer, each spreads its kernels over its share of the cores."""
    cores = torch.get_num_threads()
    workers = max(min(wanted, cores), 1)
    pool = ThreadPoolExecutor(workers, initializer=torch.set_num_threads, initargs=(cores // workers,))
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(cores)
