"""A stand-in for NVIDIA's driver."""

import os


def pretend_driver(folder, monkeypatch, answer, status=0):
    """Put an `nvidia-smi` on the path. It names a GPU that CUDA will not find, even where there is one."""
    (program := folder / "nvidia-smi").write_text(f"#!/bin/sh\necho '{answer}'\nexit {status}\n")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "GPU-00000000")
