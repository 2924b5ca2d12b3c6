from wikkg_runtime.models.triton_backend import NliBackend


class TritonPythonModel(NliBackend):
    """Triton looks for a class of this name."""
