"""The manifests as Kustomize builds them."""

import shutil
import subprocess
from functools import cache

import yaml

from tests.support.processes import ROOT

K8S = ROOT / "k8s"
OVERLAYS = sorted(path.name for path in (K8S / "overlays").iterdir())
KUSTOMIZE = (
    ["kustomize", "build"]
    if shutil.which("kustomize")
    else shutil.which("kubectl") and ["kubectl", "kustomize"]
)


@cache
def built(overlay):
    return list(yaml.safe_load_all(subprocess.check_output([*KUSTOMIZE, K8S / "overlays" / overlay])))


def of_kind(overlay, kind):
    """By the end of their names: api, worker, sidecar, vllm."""
    return {it["metadata"]["name"].rpartition("-")[2]: it for it in built(overlay) if it["kind"] == kind}


def container_of(overlay, name):
    (container,) = of_kind(overlay, "Deployment")[name]["spec"]["template"]["spec"]["containers"]
    return container


def config_of(overlay):
    (config,) = of_kind(overlay, "ConfigMap").values()
    return config["data"]


def triggers_of(scaler):
    return [trigger["metadata"] for trigger in scaler["spec"]["triggers"]]
