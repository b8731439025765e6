"""Read each file under a cap on memory and CPU time, and print why it was refused. Passing a cap ends the process."""

import json
import resource
import sys
import time
from pathlib import Path

from engine.dfsnet.weights import load_sparse_model
from engine.errors import PomariumError
from engine.haenet.weights import load_model
from tests.limits.samples import read

MEMORY_BYTES, CPU_S = 1 << 30, 10  # for each file, beyond what the imports take
LOADERS = {".haenet": load_model, ".dfsnet": load_sparse_model}

for path in map(Path, sys.argv[1:]):
    in_use = int(Path("/proc/self/statm").read_bytes().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (in_use + MEMORY_BYTES, resource.RLIM_INFINITY))
    resource.setrlimit(resource.RLIMIT_CPU, (int(time.process_time()) + CPU_S, resource.RLIM_INFINITY))
    try:
        LOADERS[path.suffix](path, "cpu") if path.suffix in LOADERS else read(path)
    except PomariumError as error:
        print(json.dumps([path.name, f"{error} ({error.__cause__})"]), flush=True)
