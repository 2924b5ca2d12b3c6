"""The files in deploy/ are valid, and hold only commands and settings that WikKG accepts."""

import json
import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

import kubernetes_validate
import pytest
import yaml
from google.protobuf import text_format
from tritonclient.grpc.model_config_pb2 import ModelConfig

from scripts import servers
from tests.backends import obtainable
from tests.support import ROOT
from wikkg_cli.launch import foreground
from wikkg_cli.launch.mesh import SERVICES, address_setting
from wikkg_cli.main import app
from wikkg_gateway.access.guard import Access
from wikkg_gateway.access.keys import editing
from wikkg_runtime.models.triton import BATCH
from wikkg_runtime.rpc.server import credentials_of

DEPLOY = ROOT / "deploy"
CALLERS = {
    "kg": {"gateway", "linker"},
    "linker": {"gateway"},
    "retriever": {"gateway", "linker", "reasoner"},
    "reasoner": {"gateway"},
    "generator": {"gateway"},
    "triton": {"linker", "retriever", "generator"},
}


class Container(NamedTuple):
    arguments: list[str]
    env: dict[str, str]
    mounts: list[str]


def run(program, *arguments):
    with obtainable(program):
        (path,) = [
            p
            for p in servers.conda("docker-compose", "kustomize").rglob(program)
            if p.parent.name == "bin"
        ]
    return subprocess.check_output([path, *arguments], text=True)


@pytest.fixture(scope="module")
def compose(certificates):
    files = "--file", DEPLOY / "compose.yaml", "--env-file", certificates / "passwords.env"
    return json.loads(run("docker-compose", *files, "config", "--format", "json"))["services"]


@pytest.fixture(scope="module")
def manifests():
    built = yaml.safe_load_all(run("kustomize", "build", DEPLOY / "kubernetes"))
    return {(service["kind"], service["metadata"]["name"]): service for service in built}


def pod(manifests, name):
    return manifests["Deployment", name]["spec"]["template"]["spec"]


@pytest.fixture(params=["compose", "kubernetes"])
def containers(request):
    if request.param == "compose":
        services = request.getfixturevalue("compose")
        return {
            name: Container(
                service["command"],
                service["environment"],
                [v["target"] for v in service["volumes"]],
            )
            for name, service in services.items()
            if name in SERVICES
        }
    manifests, found = request.getfixturevalue("manifests"), {}
    for name in SERVICES:
        (container,) = pod(manifests, name)["containers"]
        env = dict(manifests["ConfigMap", container["envFrom"][0]["configMapRef"]["name"]]["data"])
        env |= {entry["name"]: entry.get("value", "a secret") for entry in container["env"]}
        found[name] = Container(
            container["args"], env, [v["mountPath"] for v in container["volumeMounts"]]
        )
    return found


def settings_of(container, root):
    """Run the container's command as far as the point where it would start its servers."""
    started = []

    async def record(settings, names):
        started.append((settings, names))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "environ", {"WIKKG_HOME": f"{root}/data"})
        for name, value in container.env.items():
            if is_path := value.startswith("/"):
                assert str(Path(value).parent) in container.mounts
            os.environ[name] = f"{root}{value}" if is_path else value
        patch.setattr(foreground, "_until_stopped", record)
        patch.setattr(foreground, "configure_logging", lambda *_: None)
        app(container.arguments, standalone_mode=False)
    return started[0]


def test_every_service_starts_with_the_credentials_that_it_needs(
    containers, certificates, tmp_path
):
    shutil.copytree(certificates, tmp_path / "secrets")
    for folder in ("data", "secrets/keys"):
        with editing(tmp_path / folder / "keys.json"):
            pass
    settings = {}
    for name in SERVICES:
        settings[name], names = settings_of(containers[name], tmp_path)
        guard = Access(settings[name], private=False) if name == "gateway" else None
        assert (names, credentials_of(guard, settings[name])[1]) == ([name], None)
        assert settings[name].metrics_token
    for name in SERVICES[:-1]:
        listening = getattr(settings[name], address_setting(name))
        called = {getattr(settings[caller], address_setting(name)) for caller in CALLERS[name]}
        assert called == {listening.replace("0.0.0.0", name)}
    assert settings["kg"].neo4j_password
    assert settings["retriever"].opensearch_url
    assert {settings[caller].triton_address for caller in CALLERS["triton"]} == {"triton:8001"}


def test_compose_has_the_back_ends_and_publishes_on_loopback_only(compose):
    assert compose.keys() == {*SERVICES, "neo4j", "opensearch", "triton", "jaeger"}
    published = {
        (n, port["host_ip"]) for n, service in compose.items() for port in service.get("ports", ())
    }
    assert published == {("gateway", "127.0.0.1"), ("jaeger", "127.0.0.1")}
    assert {n for n, service in compose.items() if "index" in service["networks"]} == {
        "opensearch",
        "retriever",
    }


def test_the_manifests_follow_kubernetes_schemas(manifests):
    for manifest in manifests.values():
        kubernetes_validate.validate(manifest, "1.32", strict=True)


@pytest.mark.parametrize("name", [*SERVICES, "triton"])
def test_each_deployment_is_probed_bounded_scaled_and_fenced(manifests, name):
    (container,) = pod(manifests, name)["containers"]
    assert {"startupProbe", "livenessProbe", "readinessProbe"} <= container.keys()
    assert container["resources"]["limits"]["memory"]
    assert pod(manifests, name)["securityContext"]["runAsNonRoot"]
    assert manifests["HorizontalPodAutoscaler", name]["spec"]["scaleTargetRef"]["name"] == name
    volumes = {volume["name"] for volume in pod(manifests, name)["volumes"]}
    assert {mount["name"] for mount in container["volumeMounts"]} == volumes

    ports = {port["port"] for port in manifests["Service", name]["spec"]["ports"]}
    (rule,) = manifests["NetworkPolicy", name]["spec"]["ingress"]
    assert {port["port"] for port in rule["ports"]} == ports
    assert ports <= {port["containerPort"] for port in container["ports"]}
    selectors = [peer["podSelector"]["matchExpressions"][0] for peer in rule.get("from", ())]
    assert {app for selector in selectors for app in selector["values"]} == CALLERS.get(name, set())


@pytest.mark.parametrize("path", ["Dockerfile", "triton/Dockerfile"])
def test_an_image_is_built_from_files_that_it_is_given_and_is_not_root(path):
    text = (DEPLOY / path).read_text().replace("\\\n", "")
    steps = [line.split(" ", 1) for line in text.splitlines() if line and line[0] != "#"]
    assert [rest for verb, rest in steps if verb == "USER"] == ["10001"]
    given = tuple(re.findall(r"^!(.*)", (ROOT / ".dockerignore").read_text(), re.M))
    for verb, rest in steps:
        if verb == "COPY" and not rest.startswith(("--from", ". ")):
            assert all(
                (ROOT / argument).exists() and argument.startswith(given)
                for argument in shlex.split(rest)[:-1]
            )
        if verb == "RUN":
            subprocess.run(["sh", "-n", "-c", rest], check=True)


def test_triton_knows_every_flag_that_it_is_given(triton, compose, manifests):
    (line,) = re.findall(r"^ENTRYPOINT (.*)", (DEPLOY / "triton/Dockerfile").read_text(), re.M)
    flags = [*json.loads(line)[1:], *compose["triton"]["command"]]
    flags += pod(manifests, "triton")["containers"][0]["args"]
    shown = subprocess.run(
        [triton.command[0], "--help"], env=triton.env, capture_output=True, text=True
    )
    known = set(re.findall(r"^ +(--[\w-]+)", shown.stdout + shown.stderr, re.M))
    assert {flag.partition("=")[0] for flag in flags} <= known


@pytest.mark.parametrize("model", ["nli", "reranker"])
def test_the_client_sends_no_more_pairs_than_the_repository_takes(model):
    config = (DEPLOY / f"triton/models/{model}/config.pbtxt").read_text()
    assert text_format.Parse(config, ModelConfig()).max_batch_size == BATCH


def test_each_of_our_images_is_built_once_and_never_pulled(compose):
    ours = [service for service in compose.values() if service["image"].startswith("wikkg")]
    assert sorted(service["image"] for service in ours if "build" in service) == [
        "wikkg",
        "wikkg-triton",
    ]
    assert {service["pull_policy"] for service in ours} == {"never"}


def test_the_documented_key_is_captured_without_a_builds_output():
    (captured,) = re.findall(r"\$\((compose run .*)\)", (ROOT / "docs/deploying.md").read_text())
    assert "--build" not in captured


def test_the_image_is_built_where_there_is_a_compiler_and_jaeger_is_a_kept_one(compose):
    (base,) = re.findall(r"^FROM (\S+) AS build", (DEPLOY / "Dockerfile").read_text(), re.M)
    assert not re.search("slim|alpine", base)
    assert compose["jaeger"]["image"].startswith("jaegertracing/jaeger:2.")


def test_tritons_connections_end_so_that_callers_find_new_replicas(triton):
    assert "--grpc-max-connection-age=60000" in triton.command


def test_certificates_name_their_curve_whatever_openssls_default(tmp_path):
    """Like LibreSSL, this openssl spells the curve out unless it is told otherwise."""
    (shim := tmp_path / "openssl").write_text(
        "#!/usr/bin/env bash\n"
        'for each; do given+=("$each"); [[ $each = ec_paramgen_curve:* ]] '
        "&& given+=(-pkeyopt ec_param_enc:explicit); done\n"
        f'exec {shutil.which("openssl")} "${{given[@]}}"\n'
    )
    shim.chmod(0o755)
    env = os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    subprocess.run([DEPLOY / "secrets.sh", tmp_path / "made"], env=env, check=True)
    for certificate in ("mesh/ca.crt", "mesh/tls.crt"):
        show = ["openssl", "x509", "-text", "-in", tmp_path / "made" / certificate]
        assert "ASN1 OID: prime256v1" in subprocess.check_output(show, text=True)
