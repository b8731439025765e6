import os

from hypothesis import settings

os.environ["TRITON_INTERPRET"] = "1"  # Kernels run on the CPU here; `make gpu-check` runs them on a GPU.

settings.register_profile("quick", max_examples=20, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")
