from wikkg_runtime.models.triton_backend import RerankerBackend


class TritonPythonModel(RerankerBackend):
    """Triton looks for a class of this name."""
