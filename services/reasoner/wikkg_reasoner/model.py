"""DELFT's trained parts, and the safetensors file that holds them."""

from pathlib import Path

import safetensors
import safetensors.torch
import torch
from torch import Tensor, nn

from wikkg.errors import FailedPrecondition
from wikkg_reasoner.graph import Graph
from wikkg_reasoner.network import Batch, Network, Pruner
from wikkg_runtime.models import Floats, building

SHIPPED = Path(__file__).with_name("delft.safetensors")
# Raised whenever a feature or the network changes.
_FORMAT = 1
# A cosine. In int8 a model stays far above it, and another model of the same width is far below.
_SAME_EMBEDDER = 0.97


class Delft(nn.Module):
    probe: Tensor

    def __init__(self, probe: Floats) -> None:
        super().__init__()
        with building:
            self.pruner, self.network = Pruner(), Network(len(probe))
        self.register_buffer("probe", torch.tensor(probe))
        self.eval()

    def rank(self, graph: Graph) -> tuple[Floats, Floats]:
        """Return each candidate's probability, and each edge's weight."""
        with torch.inference_mode():
            scores = self.network.forward(Batch.of([graph]))
        return scores.candidates.exp().numpy(), scores.edge_weights.numpy()

    def to_bytes(self) -> bytes:
        return safetensors.torch.save(self.state_dict(), {"wikkg_format": str(_FORMAT)})


def load(path: Path, probe: Floats) -> Delft:
    """`probe` is what the embedder in use makes of PROBE."""
    try:
        with safetensors.safe_open(path, "pt") as file:
            found, tensors = int(file.metadata()["wikkg_format"]), file.get_tensors()
        if found != _FORMAT:
            raise FailedPrecondition(
                f"{path} has format {found}, and this WikKG reads format {_FORMAT}."
            )
        model = Delft(tensors["probe"].numpy())
        model.load_state_dict(tensors)
    except OSError as error:
        cause = error.strerror or "there is no such file"
        raise FailedPrecondition(f"Cannot read {path}: {cause}. Check delft_weights.") from None
    except (safetensors.SafetensorError, KeyError, TypeError, ValueError, RuntimeError):
        raise FailedPrecondition(
            f"{path} does not hold weights from `wikkg train delft`. Check delft_weights."
        ) from None
    trained = model.probe.numpy()
    if trained.shape != probe.shape or trained @ probe < _SAME_EMBEDDER:
        raise FailedPrecondition(
            f"The weights in {path} were trained with another embedding model. Set delft_embedder "
            "to that one, or run `wikkg train delft --from-scratch`."
        )
    return model
