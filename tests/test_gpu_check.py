from importlib.metadata import version

import pytest
import torch
import typer

from benchmarks import gpu_check
from engine.sparse import backends


def test_the_gpu_check_can_be_rehearsed_on_a_cpu(capsys, monkeypatch):
    monkeypatch.setattr(gpu_check, "COMPARED_VOXELS", 1000)

    with pytest.raises(typer.Exit) as ended:
        gpu_check.main("cpu", trees=1, spacing_mm=10, runs=1)

    assert ended.value.exit_code == 0
    assert "numba" in capsys.readouterr().out


def test_triton_is_the_default_only_on_a_gpu_and_version_that_it_was_approved_for(monkeypatch, tmp_path):
    pytest.importorskip("triton")
    gpu = torch.device("cuda")
    monkeypatch.setattr(backends, "user_cache_path", lambda *_, **__: tmp_path)
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda _: "one card")
    assert backends.default_backend_name(gpu) == "torch"

    backends.triton_approval(gpu).touch()
    assert backends.default_backend_name(gpu) == "triton"

    monkeypatch.setattr(backends, "version", lambda name: version(name) + ".1")
    assert backends.default_backend_name(gpu) == "torch"
