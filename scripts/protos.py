"""Compile proto/ into the client's typed stubs, or check that they are current and lint-clean.

The two imported schemas (protovalidate's rules and Google's HTTP annotations) are taken from the
installed packages, so this needs no schema registry.
"""

import argparse
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

from google.api import annotations_pb2, http_pb2
from google.protobuf import descriptor_pb2, duration_pb2, field_mask_pb2, struct_pb2, timestamp_pb2
from protovalidate._gen.buf.validate import validate_pb

ROOT = Path(__file__).parents[1]
CLIENT = ROOT / "client"
SOURCES = sorted(
    path.relative_to(ROOT / "proto").as_posix() for path in ROOT.glob("proto/wikkg/v1/*.proto")
)
GENERATED = ("wikkg/v1/*_pb2*", "wikkg/v1/*.binpb", "wikkg/_rules/*_pb2.py")


def run(*command: str | Path) -> None:
    path = sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]
    if subprocess.run(command, cwd=ROOT, env=os.environ | {"PATH": path}, check=False).returncode:
        sys.exit(1)


def imported_schemas() -> bytes:
    well_known = (descriptor_pb2, duration_pb2, field_mask_pb2, struct_pb2, timestamp_pb2)
    files = descriptor_pb2.FileDescriptorSet()
    for module in (*well_known, http_pb2, annotations_pb2):
        files.file.add().ParseFromString(module.DESCRIPTOR.serialized_pb)
    files.file.add().ParseFromString(validate_pb.desc().proto.to_binary())
    return files.SerializeToString()


def compile_into(out: Path) -> dict[Path, bytes]:
    """Return the generated files by their path under client/, and leave `image.binpb` in `out`."""
    (out / "imports.binpb").write_bytes(imported_schemas())
    protoc = (sys.executable, "-m", "grpc_tools.protoc", f"--descriptor_set_in={out}/imports.binpb")
    plugins = [f"--{name}_out={out}" for name in ("python", "grpc_python")]
    plugins += [f"--{name}_out=quiet:{out}" for name in ("mypy", "mypy_grpc")]
    image = (f"-o{out}/image.binpb", "--include_imports", "--include_source_info")
    run(*protoc, "-Iproto", *plugins, *image, *SOURCES)
    run(*protoc, f"--python_out={out}", "buf/validate/validate.proto")

    files = {
        path.relative_to(out): path.read_bytes().replace(
            b"from buf.validate import", b"from wikkg._rules import"
        )
        for path in out.glob("wikkg/v1/*")
    }
    files[Path("wikkg/_rules/validate_pb2.py")] = (
        out / "buf/validate/validate_pb2.py"
    ).read_bytes()
    files[Path("wikkg/v1/comments.binpb")] = comments((out / "image.binpb").read_bytes())
    return files


def comments(image: bytes) -> bytes:
    """Keep what the stubs drop and OpenAPI needs: each declaration's comment."""
    kept = descriptor_pb2.FileDescriptorSet()
    for file in descriptor_pb2.FileDescriptorSet.FromString(image).file:
        if file.name in SOURCES:
            locations = kept.file.add(name=file.name).source_code_info.location
            for place in file.source_code_info.location:
                if place.leading_comments:
                    locations.add(path=place.path, leading_comments=place.leading_comments)
    return kept.SerializeToString()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="lint and compare; write nothing")
    parser.add_argument("--image", type=Path, help="save the compiled schema for `buf generate`")
    arguments = parser.parse_args()
    present = {
        path.relative_to(CLIENT): path.read_bytes()
        for pattern in GENERATED
        for path in CLIENT.glob(pattern)
    }
    with tempfile.TemporaryDirectory() as scratch:
        wanted = compile_into(Path(scratch))
        if arguments.image:
            shutil.copy(f"{scratch}/image.binpb", arguments.image)
            return
        run("buf", "lint", f"{scratch}/image.binpb", "--config=buf.yaml", "--path=wikkg")
    stale = sorted(path for path in wanted | present if wanted.get(path) != present.get(path))
    if arguments.check and stale:
        sys.exit(f"Out of date: {', '.join(map(str, stale))}. Run `make proto`.")
    for path in stale:
        if path in wanted:
            (CLIENT / path).write_bytes(wanted[path])
        else:
            (CLIENT / path).unlink()


if __name__ == "__main__":
    main()
