from wikkg_runtime.models.triton_backend import ReaderBackend


class TritonPythonModel(ReaderBackend):
    """Triton looks for a class of this name."""
