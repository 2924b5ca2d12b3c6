"""Models as transformers runs them: any on a GPU, and those that we have no forward pass for."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
import transformers
from tokenizers import Tokenizer
from torch import Tensor

from wikkg_runtime.models.beams import Finished, Prefix
from wikkg_runtime.models.bert import Head
from wikkg_runtime.models.linear import pack_linear_layers
from wikkg_runtime.models.requirements import check_quantiser
from wikkg_runtime.models.tokenizer import plain_tokenizer
from wikkg_runtime.models.weights import Tokens
from wikkg_runtime.models.worker import worker

transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()

_LOADERS = {
    "states": "AutoModel",
    "tokens": "AutoModelForMaskedLM",
    "classes": "AutoModelForSequenceClassification",
    "spans": "AutoModelForQuestionAnswering",
}


class Pretrained:
    def __init__(
        self, loader: str, folder: Path, device: torch.device, dtype: torch.dtype, nf4: bool = False
    ) -> None:
        options = _in_four_bits(device, dtype) if nf4 else {}
        model, report = getattr(transformers, loader).from_pretrained(
            folder, dtype=dtype, output_loading_info=True, **options
        )
        # transformers would fill these with random numbers, and the results would be noise.
        if missing := sorted(key for key in report["missing_keys"] if "pooler" not in key):
            raise ValueError(f"it is another kind of model, without the weight {missing[0]}")
        self.model = model.to(device).eval()
        self.config: dict[str, Any] = model.config.to_dict()
        if device.type == "cpu":
            pack_linear_layers(self.model)
        for layers in self.model.modules():
            for layer in layers if isinstance(layers, torch.nn.ModuleList) else ():
                layer.register_forward_pre_hook(worker.between_layers)
        self.vocabulary: Any = transformers.AutoTokenizer.from_pretrained(folder)
        self.tokenizer: Tokenizer = plain_tokenizer(self.vocabulary.backend_tokenizer.to_str())
        if self.tokenizer.get_vocab_size() < 100:
            raise ValueError("it has no tokenizer files")

    def padded(self, rows: Sequence[Tokens], attended: Sequence[int] = ()) -> dict[str, Tensor]:
        width, pad = max(map(len, rows)), self.vocabulary.pad_token_id
        ids = [row + [pad] * (width - len(row)) for row in rows]
        mask = [[1] * seen + [0] * (width - seen) for seen in attended or map(len, rows)]
        return {
            "input_ids": torch.tensor(ids, device=self.model.device),
            "attention_mask": torch.tensor(mask, device=self.model.device),
        }


class PaddedEncoder(Pretrained):
    """It is called as `Bert` is."""

    def __init__(self, folder: Path, head: Head, device: torch.device, dtype: torch.dtype) -> None:
        super().__init__(_LOADERS[head], folder, device, dtype)
        self._head = head

    def __call__(self, rows: Sequence[Tokens], attended: Sequence[int] = ()) -> list[Tensor]:
        inputs = self.padded(rows, attended)
        if self._head in ("classes", "spans") and self.config.get("type_vocab_size", 0) > 1:
            separators = (inputs["input_ids"] == self.vocabulary.sep_token_id).long()
            inputs["token_type_ids"] = (separators.cumsum(1) - separators).clamp(max=1)
        output = self.model(**inputs)
        if self._head == "classes":
            return list(output.logits)
        by_token = torch.stack(output[:2], dim=-1) if self._head == "spans" else output[0]
        return [values[: len(row)] for values, row in zip(by_token, rows, strict=True)]


class Decoding:
    """One prompt, and the decoder's memory of what each beam has written after it."""

    def __init__(self, loaded: Pretrained, prompt: Tokens) -> None:
        self._model = loaded.model
        self._encoded = self._model.get_encoder()(**loaded.padded([prompt])).last_hidden_state
        self._cache: Any = None
        self._last: Sequence[Prefix] = ()

    def logits(self, prefixes: Sequence[Prefix], look_ahead: bool) -> Any:
        device, first = self._model.device, self._model.generation_config.decoder_start_token_id
        if self._cache is not None:
            parents = [self._last.index(prefix[:-1]) for prefix in prefixes]
            self._cache.reorder_cache(torch.tensor(parents, device=device))
        output = self._model(
            encoder_outputs=(self._encoded.expand(len(prefixes), -1, -1),),
            decoder_input_ids=torch.tensor([(first, *it)[-1:] for it in prefixes], device=device),
            cache=self._cache,
            use_cache=True,
        )
        self._cache, self._last = output.past_key_values, prefixes
        return output.logits[:, -1]


def generate(loaded: Pretrained, rows: list[Tokens], beams: int, max_tokens: int) -> list[Finished]:
    """Search for several prompts in one batch."""
    output = loaded.model.generate(
        **loaded.padded(rows),
        num_beams=beams,
        max_new_tokens=max_tokens,
        do_sample=False,
        early_stopping=True,
        length_penalty=1.0,
        return_dict_in_generate=True,
        output_scores=True,
    )
    results, end = [], loaded.vocabulary.eos_token_id
    # Each sequence begins with the decoder's start token, and is padded after its end.
    for tokens, score in zip(
        output.sequences[:, 1:].tolist(), output.sequences_scores.tolist(), strict=True
    ):
        written = tokens[: tokens.index(end) + 1] if end in tokens else tokens
        # A beam's score is its log probability divided by its length.
        results.append(Finished(written, score * len(written)))
    return results


def _in_four_bits(device: torch.device, dtype: torch.dtype) -> dict[str, Any]:
    check_quantiser()
    config = transformers.BitsAndBytesConfig(
        load_in_4bit=True, bnb_4bit_quant_type="nf4", bnb_4bit_compute_dtype=dtype
    )
    return {"quantization_config": config, "device_map": {"": device}}
