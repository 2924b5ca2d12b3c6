"""Makes a model of transformers run on another runtime, wherever a peer's stack holds it."""

import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import nncf
import numpy as np
import onnxruntime
import openvino
import torch
from onnxruntime.quantization import quantize_dynamic
from onnxruntime.transformers.optimizer import optimize_model

Inputs = Mapping[str, Any]
Run = Callable[[Inputs], list[Any]]

BFLOAT16 = torch.ops.mkldnn._is_mkldnn_bf16_supported() and torch.cpu._is_avx512_bf16_supported()
VNNI = any(is_so for name, is_so in torch.cpu.get_capabilities().items() if "vnni" in name)
RUNTIMES = ["torch", "openvino", "openvino int8", "onnx int8", *["torch bfloat16"] * BFLOAT16]


def runner(model: Any, runtime: str, folder: Path) -> Run:
    """`folder` keeps what is exported."""
    if runtime.startswith("torch"):
        forward = type(model).forward

        def in_torch(inputs: Inputs) -> list[Any]:
            with torch.inference_mode(), torch.autocast("cpu", enabled="bfloat16" in runtime):
                outputs = forward(model, **{k: torch.as_tensor(v) for k, v in inputs.items()})
            return [output.float().numpy() for output in outputs.values()]

        return in_torch
    exported = _export(model, folder)
    if runtime == "onnx int8":
        if not (quantised := exported.with_suffix(".int8")).exists():
            shape = model.config.num_attention_heads, model.config.hidden_size
            fused = str(exported.with_suffix(".fused"))
            optimize_model(str(exported), "bert", *shape, opt_level=0).save_model_to_file(fused)
            kinds, floats = ["MatMul", "Attention"], {"DefaultTensorType": 1}
            # Without VNNI, weights of eight bits overflow.
            how = {"per_channel": True, "reduce_range": not VNNI, "extra_options": floats}
            quantize_dynamic(fused, quantised, kinds, **how)
        options = onnxruntime.SessionOptions()
        # Its threads would spin on into the next model's turn.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        session = onnxruntime.InferenceSession(quantised, options)
        names = [entry.name for entry in session.get_inputs()]
        return lambda inputs: list(session.run(None, _feed(inputs, names)))
    core = openvino.Core()
    compressed = exported.with_suffix(".xml")
    if "int8" in runtime and not compressed.exists():
        openvino.save_model(nncf.compress_weights(core.read_model(exported)), compressed, False)
    compiled = core.compile_model(compressed if "int8" in runtime else exported, "CPU")
    names = [entry.any_name for entry in compiled.inputs]
    return lambda inputs: list(compiled(_feed(inputs, names)).to_tuple())


def at_its_quickest(model: Any, folder: Path) -> str:
    """Move a model to whichever runtime is quickest here, whatever that does to its results."""
    sample = {"input_ids": np.full((2, 160), 1000)}
    runs = {name: runner(model, name, folder) for name in RUNTIMES[2:]}
    times = [{name: seconds(run, sample) for name, run in runs.items()} for _ in range(5)]
    best = min(runs, key=lambda name: min(round[name] for round in times))
    usual = model(input_ids=torch.tensor(sample["input_ids"]))
    run = runs[best]

    def forward(**inputs: Any) -> Any:
        given = {name: it.numpy() for name, it in inputs.items() if torch.is_tensor(it)}
        outputs = type(usual)(**dict(zip(usual, map(torch.from_numpy, run(given)), strict=True)))
        return outputs if inputs.get("return_dict") is not False else outputs.to_tuple()

    model.forward = forward
    return best


def seconds(run: Run, inputs: Inputs) -> float:
    began = time.perf_counter()
    run(inputs)
    return time.perf_counter() - began


def _feed(inputs: Inputs, names: list[str]) -> dict[str, Any]:
    ids = np.asarray(inputs["input_ids"])
    defaults = {"attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
    return {name: np.asarray({**defaults, **inputs}[name], np.int64) for name in names}


def _export(model: Any, folder: Path) -> Path:
    name = f"{Path(model.config.name_or_path).name}-{type(model).__name__}".replace(".", "-")
    if not (path := folder / f"{name}.onnx").exists():
        folder.mkdir(parents=True, exist_ok=True)
        names = ["input_ids", "attention_mask", "token_type_ids"]
        sample = {
            k: torch.tensor(v) for k, v in _feed({"input_ids": [[1000] * 9] * 2}, names).items()
        }
        sample["attention_mask"][0, -1] = 0
        axes = {name: {0: "rows", 1: "tokens"} for name in names}
        options: dict[str, Any] = {"input_names": names, "dynamic_axes": axes, "opset_version": 17}
        torch.onnx.export(model.eval(), (sample,), path, dynamo=False, **options)
    return path
