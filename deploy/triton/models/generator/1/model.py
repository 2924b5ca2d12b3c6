from wikkg_runtime.models.triton_backend import GeneratorBackend


class TritonPythonModel(GeneratorBackend):
    """Triton looks for a class of this name."""
