from wikkg_runtime.models.triton_backend import DenseBackend


class TritonPythonModel(DenseBackend):
    """Triton looks for a class of this name."""
