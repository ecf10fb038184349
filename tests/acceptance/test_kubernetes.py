"""The manifests, without a cluster: their schemas, their rules, and their containers as local processes."""

import json
import os
import re
import shutil
import ssl
import subprocess
from contextlib import ExitStack
from pathlib import Path

import httpx
import jsonschema
import kubernetes_validate
import pytest
import yaml

from benchmarks.burst import replay
from inference_sidecar import contract, installation
from inference_sidecar.contract import Model
from ingest_service.settings import Settings
from tests.support.endpoint import ModelServer, infer
from tests.support.manifests import (
    K8S,
    KUSTOMIZE,
    OVERLAYS,
    built,
    config_of,
    container_of,
    of_kind,
    triggers_of,
)
from tests.support.media import pdf
from tests.support.monitor import scraped
from tests.support.processes import COMMAND, ROOT, environment, free_port, run, until
from tests.support.tls import Authority
from tests.support.toy_sidecar import Toys

pytestmark = pytest.mark.skipif(not KUSTOMIZE, reason="neither kustomize nor kubectl is installed")
with_prometheus = pytest.mark.skipif(not shutil.which("promtool"), reason="Prometheus is not installed")

OLDEST_KUBERNETES = "1.32"
ALERTS = yaml.safe_load((K8S / "monitoring/alerts.yaml").read_text())["groups"][0]["rules"]
PANELS = json.loads((K8S / "monitoring/dashboard.json").read_text())["panels"]
HOSTS = {"sidecar": "127.0.1.1", "worker": "127.0.1.2", "api": "127.0.1.3"}
TOKEN = "a" * 16
WITH_VLLM = "gpu-vllm"


@pytest.mark.parametrize("overlay", OVERLAYS)
def test_every_built_in_kind_fits_its_schema(overlay):
    manifests = [it for it in built(overlay) if it["kind"] != "ScaledObject"]

    assert len(manifests) == (18 if overlay == WITH_VLLM else 13)
    for manifest in manifests:
        kubernetes_validate.validate(manifest, OLDEST_KUBERNETES, strict=True)


@pytest.mark.skipif("TEST_KEDA_CRD" not in os.environ, reason="TEST_KEDA_CRD names no copy of KEDA's schema")
@pytest.mark.parametrize("overlay", OVERLAYS)
def test_every_scaler_fits_keda_s_schema(overlay):
    def strict(schema):
        closed = {"additionalProperties": False} if "properties" in schema else {}
        return closed | {name: strict(it) if isinstance(it, dict) else it for name, it in schema.items()}

    (version,) = yaml.safe_load(Path(os.environ["TEST_KEDA_CRD"]).read_text())["spec"]["versions"]
    scalers = of_kind(overlay, "ScaledObject")

    assert scalers.keys() == of_kind(overlay, "Deployment").keys() - {"api"}
    for name, scaler in scalers.items():
        jsonschema.validate(scaler, strict(version["schema"]["openAPIV3Schema"]))
        target = of_kind(overlay, "Deployment")[name]
        assert scaler["spec"]["scaleTargetRef"]["name"] == target["metadata"]["name"]
        assert "replicas" not in target["spec"]


@pytest.mark.parametrize("overlay", OVERLAYS)
def test_pods_are_confined_budgeted_and_hold_no_secret(overlay):
    for name, deployment in of_kind(overlay, "Deployment").items():
        pod = deployment["spec"]["template"]["spec"]
        (container,) = pod["containers"]

        assert (pod["securityContext"]["runAsNonRoot"], pod["enableServiceLinks"]) == (True, False)
        assert (pod["securityContext"]["seccompProfile"], pod["automountServiceAccountToken"]) == (
            {"type": "RuntimeDefault"},
            False,
        )
        assert container["securityContext"] == {
            "allowPrivilegeEscalation": False,
            "readOnlyRootFilesystem": True,
            "capabilities": {"drop": ["ALL"]},
        }
        assert (
            of_kind(overlay, "PodDisruptionBudget")[name]["spec"]["selector"]
            == deployment["spec"]["selector"]
        )
        assert any("secretRef" in source for source in container.get("envFrom", [])) == (
            name in ("api", "worker")
        )
    assert not of_kind(overlay, "Secret")
    assert {name.removeprefix("LECTURE_INGEST_").lower() for name in config_of(overlay)} <= {
        *Settings.model_fields
    }


@pytest.mark.parametrize(
    ("overlay", "server", "callers"),
    [("gpu", "sidecar", {"api", "worker"}), (WITH_VLLM, "vllm", {"worker"})],
)
def test_only_its_callers_may_reach_a_model_server(overlay, server, callers):
    labels = {
        name: it["spec"]["template"]["metadata"]["labels"]
        for name, it in of_kind(overlay, "Deployment").items()
    }

    def selected(selector):
        return {name for name, own in labels.items() if selector["matchLabels"].items() <= own.items()}

    policies = [it["spec"] for it in of_kind(overlay, "NetworkPolicy").values()]
    rules = [rule for it in policies if server in selected(it["podSelector"]) for rule in it["ingress"]]
    (rule,) = [rule for rule in rules if rule["ports"] != [{"port": "monitor"}]]

    assert all(peer.keys() == {"podSelector"} for peer in rule["from"])
    assert {name for peer in rule["from"] for name in selected(peer["podSelector"])} == callers


@pytest.mark.parametrize(
    ("overlay", "profile"),
    [("cpu", "cpu"), ("gpu", "gpu"), ("gpu-small", "gpu-small"), (WITH_VLLM, "gpu-small")],
)
def test_each_overlay_names_its_profile_and_asks_for_a_gpu_if_that_needs_one(overlay, profile):
    limits = container_of(overlay, "sidecar")["resources"]["limits"]

    assert Settings(profile=config_of(overlay)["LECTURE_INGEST_PROFILE"]).profile == profile
    assert ("nvidia.com/gpu" in limits) == (profile != "cpu")


def vllm_flags():
    return dict(flag.partition("=")[::2] for flag in container_of(WITH_VLLM, "vllm")["args"][1:])


def vllm_endpoint():
    return json.loads(config_of(WITH_VLLM)["LECTURE_INGEST_DESCRIBE_ENDPOINT"])


def test_the_describe_endpoint_leads_to_vllm_and_a_job_waits_for_it_until_its_deadline():
    vllm, endpoint, flags = container_of(WITH_VLLM, "vllm"), vllm_endpoint(), vllm_flags()
    service = of_kind(WITH_VLLM, "Service")["vllm"]
    (port,), (own_port,) = service["spec"]["ports"], vllm["ports"]
    wait = float(config_of(WITH_VLLM)["LECTURE_INGEST_ENDPOINT_WAIT_SECONDS"])

    assert endpoint["url"] == f"https://{service['metadata']['name']}:{port['port']}/v1"
    assert (port["targetPort"], int(flags["--port"])) == (own_port["name"], own_port["containerPort"])
    assert "clusterIP" not in service["spec"]  # a headless one would not balance
    assert (endpoint["model"], endpoint["local"]) == (vllm["args"][0], True)
    assert re.fullmatch(r"vllm/vllm-openai:v[\d.]+", vllm["image"])
    assert {"name": "VLLM_NO_USAGE_STATS", "value": "1"} in vllm["env"]
    assert wait >= Settings().job_seconds
    for name in ("api", "worker", "sidecar", "vllm"):  # ours all read the settings, which check the folder
        assert endpoint["tls"] in [it["mountPath"] for it in container_of(WITH_VLLM, name)["volumeMounts"]]


def test_the_settings_beside_vllm_load_and_send_only_describe_elsewhere(monkeypatch, tmp_path):
    for name, value in config_of(WITH_VLLM).items():
        monkeypatch.setenv(name, value.replace("/tls/sidecar", str(tmp_path)))
    Authority().issue(tmp_path)

    assert list(Settings().endpoints) == [Model.DESCRIBE]


@pytest.fixture
def vllm_stand_in(tmp_path):
    """The simulated endpoint, with the TLS that vLLM's flags ask for. `tmp_path` holds the secret."""
    flags, folder = vllm_flags(), vllm_endpoint()["tls"]
    assert [flags[f"--ssl-{name}"] for name in ("ca-certs", "keyfile", "certfile", "cert-reqs")] == [
        *(f"{folder}/{name}" for name in contract.TLS_FILES),
        str(ssl.CERT_REQUIRED.value),
    ]
    with ModelServer() as server:
        server.require_certificates(Authority().issue(tmp_path, "127.0.0.1"))
        yield server


async def test_vllm_gets_the_sidecar_s_prompts_and_cap_and_decodes_greedily_without_thinking(
    vllm_stand_in, tmp_path
):
    await infer(
        vllm_endpoint() | {"url": vllm_stand_in.url, "tls": tmp_path}, Model.DESCRIBE, b"\xff", b"Trees"
    )
    slide, summary = bodies = [json.loads(request.body) for request in vllm_stand_in.requests]
    picture, prompt = slide["messages"][0]["content"]

    assert (picture["type"], prompt["text"]) == ("image_url", contract.DESCRIPTION_PROMPT)
    assert summary["messages"] == [{"role": "user", "content": f"{contract.SUMMARY_PROMPT}\n\nTrees"}]
    for body in bodies:
        assert (body["max_tokens"], body["temperature"]) == (contract.DESCRIPTION_TOKENS, 0)
        assert body["chat_template_kwargs"] == {"enable_thinking": False}


@pytest.mark.skipif(not shutil.which("curl"), reason="curl is not installed")
@pytest.mark.parametrize("probe", ["startupProbe", "readinessProbe", "livenessProbe"])
def test_vllm_s_probes_show_a_certificate_and_pass_only_while_it_is_healthy(vllm_stand_in, tmp_path, probe):
    command = [
        word.replace(vllm_endpoint()["tls"], str(tmp_path)).replace(
            f":{vllm_flags()['--port']}/", f":{vllm_stand_in.server_port}/"
        )
        for word in container_of(WITH_VLLM, "vllm")[probe]["exec"]["command"]
    ]

    assert subprocess.run(command, env={"PATH": os.environ["PATH"]}).returncode == 0
    vllm_stand_in.is_healthy = False
    assert subprocess.run(command, env={"PATH": os.environ["PATH"]}).returncode != 0


@with_prometheus
def test_promtool_passes_the_alerts_and_their_tests_and_each_has_its_advice():
    for arguments in (
        ["check", "rules", K8S / "monitoring/alerts.yaml"],
        ["test", "rules", ROOT / "tests/alerts.yaml"],
    ):
        done = subprocess.run(["promtool", *arguments], capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
    for text in ((ROOT / name).read_text() for name in ("docs/operations.md", "tests/alerts.yaml")):
        assert set(re.findall(r"\bIngest[A-Z]\w+", text)) - {"IngestLecture"} == {
            it["alert"] for it in ALERTS
        }


class Pod:
    """A container's own arguments and variables. A folder holds its mounts, and loopback is its network."""

    def __init__(self, name, folder, secret, more):
        self.host, self.folder = HOSTS[name], folder / name
        self.spec = of_kind("gpu", "Deployment")[name]["spec"]["template"]["spec"]
        (self.container,) = self.spec["containers"]
        self.ports = {port["name"]: port["containerPort"] for port in self.container["ports"]}
        self.monitor = f"http://{self.host}:{self.ports['monitor']}"
        secrets = {it["name"]: it["secret"]["secretName"] for it in self.spec["volumes"] if "secret" in it}
        for mount in self.container["volumeMounts"]:
            if mount["name"] in secrets:
                shutil.copytree(folder / secrets[mount["name"]], self.local(mount["mountPath"]))
        dockerfile = (ROOT / f"deploy/{'sidecar' if name == 'sidecar' else 'service'}.Dockerfile").read_text()
        assert json.loads(re.search("ENTRYPOINT (.*)", dockerfile)[1])[-1] == "lecture-ingest"
        variables = dict(re.findall(r"(LECTURE_INGEST_\w+)=(\S+)", dockerfile)) | config_of("gpu")
        variables |= {it["name"]: it["value"] for it in self.container.get("env", [])}
        secret = secret if any("secretRef" in source for source in self.container["envFrom"]) else {}
        self.environment = (
            environment(**secret) | {name: self.local(it) for name, it in variables.items()} | more
        )

    def local(self, value):
        if value.startswith("/"):
            assert any(f"{value}/".startswith(f"{it['mountPath']}/") for it in self.container["volumeMounts"])
            return f"{self.folder}{value}"
        headless = of_kind("gpu", "Service")["sidecar"]["metadata"]["name"]
        return value.replace("0.0.0.0", self.host).replace(f"{headless}:", f"{HOSTS['sidecar']}:")

    def __enter__(self):
        with (self.folder / "log").open("w") as log:
            command = [*COMMAND, *map(self.local, self.container["args"])]
            self.process = subprocess.Popen(command, env=self.environment, cwd=self.folder, stderr=log)
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    def passes(self, probe):
        assert self.process.poll() is None, (self.folder / "log").read_text()
        wanted = self.container[probe]["httpGet"]
        return answer_of(f"http://{self.host}:{self.ports[wanted['port']]}{wanted['path']}") is not None

    def drain(self):
        self.process.terminate()
        pause = self.container.get("lifecycle", {}).get("preStop", {}).get("sleep", {}).get("seconds", 0)
        return self.process.wait(self.spec["terminationGracePeriodSeconds"] - pause)


def answer_of(url, **parameters):
    try:
        return httpx.get(url, params=parameters, trust_env=False, verify=False).raise_for_status()
    except httpx.HTTPError:
        return None


def laid_out_as_in_nvidia_s_image(home):
    (home / "bin").mkdir(parents=True)
    (home / "bin/tritonserver").symlink_to(installation.server_program())
    installation.link_backends(home / "backends")
    return str(home)


def start_prometheus(stack, folder, pods):
    targets = [pod.monitor.removeprefix("http://") for pod in pods]
    scrape = {"job_name": "pods", "scrape_interval": "500ms", "static_configs": [{"targets": targets}]}
    (folder / "prometheus.yaml").write_text(yaml.dump({"scrape_configs": [scrape]}))
    address = f"127.0.0.1:{free_port()}"
    command = [
        "prometheus",
        "--config.file=prometheus.yaml",
        "--storage.tsdb.path=tsdb",
        f"--web.listen-address={address}",
    ]
    server = stack.enter_context(subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL))
    stack.callback(server.kill)

    def values(query):
        answer = answer_of(f"http://{address}/api/v1/query", query=query.replace("$__rate_interval", "1m"))
        return answer and [float(it["value"][1]) for it in answer.json()["data"]["result"]]

    return values


@with_prometheus
async def test_the_containers_start_scale_from_zero_ingest_and_drain(tmp_path, postgres, fake_iris):
    authority, toys = Authority(), Toys(tmp_path / "toys")
    authority.issue(tmp_path / "lecture-ingest-sidecar-tls")
    trusted = authority.issue(tmp_path / "lecture-ingest-api-tls", HOSTS["api"]) / "ca.crt"
    secret = fake_iris.settings | {"ledger_url": postgres.new_database(), "blobs_url": tmp_path / "blobs"}
    secret["tokens"] = json.dumps([{"base_url": "http://localhost", "token": TOKEN}])
    more = {
        "LECTURE_INGEST_MODEL_REPOSITORY": str(toys.repository),
        "LECTURE_INGEST_DEVICE": "cpu",
        "TRITON_HOME": laid_out_as_in_nvidia_s_image(tmp_path / "opt"),
    }
    sidecar, worker, api = pods = [Pod(name, tmp_path, secret, more) for name in HOSTS]
    client = {"target": f"{api.host}:{api.ports['grpc']}", "tls_ca": trusted, "token": TOKEN}
    scalers = {name: triggers_of(it)[0]["query"] for name, it in of_kind("gpu", "ScaledObject").items()}
    (tmp_path / "deck.pdf").write_bytes(pdf("a", 10))
    with ExitStack() as stack:
        values = start_prometheus(stack, tmp_path, pods)
        for pod in (api, worker):
            stack.enter_context(pod)
        await until(lambda: api.passes("startupProbe") and worker.passes("startupProbe"))
        await until(lambda: values(scalers["sidecar"]) == values(scalers["worker"]) == [0])
        job = json.loads(run("ingest", tmp_path / "deck.pdf", "--detach", "--json", **client).stdout)
        # Ten pages at 0.3 s, and the one call that waits.
        await until(lambda: (values(scalers["sidecar"]), values(scalers["worker"])) == ([4], [1]))
        stack.enter_context(sidecar)
        await until(lambda: sidecar.passes("startupProbe"))

        assert run("jobs", job["id"], "--watch", **client).returncode == 0
        assert "page 7" in run("search", "p7", "--limit", 1, **client).stdout
        assert answer_of(f"https://{api.host}:{api.ports['https']}/console/sign-in")
        assert all(pod.passes(probe) for pod in pods for probe in ("readinessProbe", "livenessProbe"))
        await until(lambda: values(scalers["sidecar"]) == [0])
        queries = [it["expr"] for it in ALERTS + [target for panel in PANELS for target in panel["targets"]]]
        every_scaler = [it for name in OVERLAYS for it in of_kind(name, "ScaledObject").values()]
        queries += [trigger["query"] for scaler in every_scaler for trigger in triggers_of(scaler)]
        served = {sample.name for pod in pods for sample in await scraped(pod.monitor)}
        for query in queries:
            assert values(query) is not None, query
            assert set() < set(re.findall(r"lecture_ingest_\w+", query)) <= served, query
        assert [pod.drain() for pod in reversed(pods)] == [0, 0, 0]
    for pod in pods:
        assert all(json.loads(line)["message"] for line in (pod.folder / "log").read_text().splitlines())


@pytest.mark.parametrize("is_pulled", [False, True])
def test_a_burst_wakes_all_sidecars_even_if_artemis_keeps_the_queue_and_they_return_to_zero(is_pulled):
    waits, sidecars, workers = replay("gpu-on-demand", 2000, 8, is_pulled, seed=1)

    assert (len(waits), sidecars.peak, len(sidecars.ready_at), len(workers.ready_at)) == (2000, 8, 0, 1)
