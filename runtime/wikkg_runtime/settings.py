"""Settings: flags first, then WIKKG_* variables, then wikkg.toml."""

import difflib
import os
import re
import tomllib
from collections.abc import Container, Iterable
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

import platformdirs
from pydantic import (
    AfterValidator,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    SecretStr,
    ValidationError,
)
from pydantic_settings import BaseSettings, SettingsConfigDict

from wikkg.channels import DEFAULT_ADDRESS, target
from wikkg.errors import InvalidArgument
from wikkg_runtime.profiles import with_profile

SPLADE_PLUS_PLUS = "prithivida/Splade_PP_en_v1"
_COLBERT, _RERANKER = "colbert-ir/colbertv2.0", "cross-encoder/ms-marco-MiniLM-L6-v2"
# Of any other model, whoever names it knows which languages it reads.
ENGLISH_ONLY = frozenset([SPLADE_PLUS_PLUS, _COLBERT, _RERANKER])
MULTILINGUAL = "ibm-granite/granite-embedding-107m-multilingual"
_PREFIX = "WIKKG_"
_MODELS = re.compile(
    r"(dense|multilingual|sparse|similarity|nli|reranker|reader|generator)_model"
    r"|(delft|table)_embedder"
)
# All that a file may set merely by lying in the working directory, where anyone may have put it.
_HARMLESS = re.compile(r"max_\w+|\w+_seconds|llm_max_tokens|log_level|device|precision")
# These say how a command reaches a mesh, or where a server listens. The rest say what a mesh does.
_NOT_FOR_MESH = re.compile(
    r"home|config|address|api_key|ca_file|log_level|wikidata_\w+|keys_file|grpc|http|metrics\w*"
    r"|tls_\w+|mesh_\w+|grace_seconds"
)


def _address(text: str) -> str:
    port = re.fullmatch(r"[^,]+:(\d+)", text)
    if not text.startswith("unix:") and not (port and int(port[1]) < 65536):
        raise ValueError("it should be HOST:PORT")
    return text


def _replicas(text: str) -> str:
    for address in [text] if text.startswith("unix:") else text.split(","):
        _address(address)
    try:
        target(text)
    except InvalidArgument as error:
        raise ValueError(str(error).rstrip(".")) from None
    return text


def _urls(*schemes: str) -> AfterValidator:
    def check(text: str) -> str:
        for url in text.split(","):
            if "@" in url:
                raise ValueError("the user and password are settings of their own")
            if urlsplit(url.strip()).scheme not in schemes or not urlsplit(url.strip()).hostname:
                raise ValueError(f"it should look like {schemes[0]}://HOST:PORT")
        return text

    return AfterValidator(check)


Address = Annotated[str, AfterValidator(_address)]
Replicas = Annotated[str, AfterValidator(_replicas)]
Place = Annotated[Path, AfterValidator(lambda path: path.expanduser().absolute())]
Folder = Annotated[Path, AfterValidator(lambda path: path.expanduser().resolve())]
_NEO4J_SCHEMES = [f"{name}{tls}" for name in ("bolt", "neo4j") for tls in ("", "+s", "+ssc")]
# Errors never quote these. A URL may have had a password put in it.
_SECRET = re.compile(r".*(password|token|url|api_key)")


class Settings(BaseSettings):
    """Every setting. docs/settings.md describes them."""

    model_config = SettingsConfigDict(env_prefix=_PREFIX, env_ignore_empty=True, frozen=True)

    home: Folder = Field(default_factory=lambda: platformdirs.user_data_path("wikkg"))
    config: Place | None = None
    address: Replicas | None = None
    log_level: Literal["debug", "info", "warning", "error"] | None = None
    log_user_text: bool = False

    grpc: Address = DEFAULT_ADDRESS
    http: Address = "127.0.0.1:8080"
    kg_address: Replicas = "127.0.0.1:50052"
    linker_address: Replicas = "127.0.0.1:50053"
    retriever_address: Replicas = "127.0.0.1:50054"
    generator_address: Replicas = "127.0.0.1:50055"
    reasoner_address: Replicas = "127.0.0.1:50056"
    metrics: Address | None = None

    neo4j_url: Annotated[str, _urls(*_NEO4J_SCHEMES)] | None = None
    neo4j_user: str = "neo4j"
    neo4j_password: SecretStr | None = None
    neo4j_database: str = "neo4j"
    opensearch_url: Annotated[str, _urls("https", "http")] | None = None
    opensearch_user: str = "admin"
    opensearch_password: SecretStr | None = None
    opensearch_ca: Place | None = None
    opensearch_prefix: Annotated[str, Field(pattern=r"^[a-z0-9][a-z0-9_]{0,63}$")] = "wikkg"
    opensearch_shards: PositiveInt = 1
    opensearch_replicas: NonNegativeInt = 1
    triton_address: Replicas | None = None
    triton_encoders: str = ""
    llm_url: Annotated[str, _urls("http", "https")] | None = None
    llm_model: str = ""
    llm_api_key: SecretStr | None = None
    llm_max_tokens: PositiveInt = 512
    wikidata_api_url: Annotated[str, _urls("https", "http")] = "https://www.wikidata.org/w/api.php"
    wikidata_sparql_url: Annotated[str, _urls("https", "http")] = (
        "https://query.wikidata.org/sparql"
    )
    wikidata_contact: str = ""

    keys_file: Place | None = None
    tls_cert: Place | None = None
    tls_key: Place | None = None
    mesh_ca: Place | None = None
    mesh_cert: Place | None = None
    mesh_key: Place | None = None
    metrics_token: SecretStr | None = None
    api_key: SecretStr | None = None
    ca_file: Place | None = None

    profile: Literal["default", "paper"] = "default"
    dense_model: str = _COLBERT
    multilingual_model: str = MULTILINGUAL
    sparse_model: str = "none"
    similarity_model: str = "sentence-transformers/all-MiniLM-L6-v2"
    similarity_instruction: str = ""
    nli_model: str = "cross-encoder/nli-deberta-v3-small"
    reranker_model: str = _RERANKER
    reader_model: str = "deepset/roberta-base-squad2"
    table_embedder: str = "sentence-transformers/all-MiniLM-L6-v2"
    generator_model: str = "google/flan-t5-base"
    generator_quantisation: Literal["none", "nf4"] = "none"
    delft_embedder: str = "sentence-transformers/all-MiniLM-L6-v2"
    delft_weights: Place | None = None
    device: Literal["auto", "cpu", "cuda"] = "auto"
    precision: Literal["auto", "float32", "bfloat16"] = "auto"

    max_query_chars: PositiveInt = 8192
    max_top_k: PositiveInt = 1000
    max_document_mb: Annotated[int, Field(gt=0, le=500)] = 20
    max_metadata_kb: PositiveInt = 64
    max_file_mb: PositiveInt = 200
    max_unpacked_mb: PositiveInt = 1000
    max_converter_mb: PositiveInt = 2000
    max_ocr_pages: PositiveInt = 1000

    max_calls: PositiveInt = 64
    grace_seconds: NonNegativeFloat = 20
    stage_timeout_seconds: PositiveFloat = 300
    lock_timeout_seconds: PositiveFloat = 10

    def in_folder(self, home: Path) -> Self:
        """Return settings whose data is in that folder, and in no server."""
        servers = dict.fromkeys(["address", "neo4j_url", "opensearch_url"])
        return self.model_copy(update={"home": home, **servers})

    def named_for_mesh(self) -> list[str]:
        """Return the settings that were given, and that it is for a mesh to act on."""
        return sorted(name for name in self.model_fields_set if not _NOT_FOR_MESH.fullmatch(name))

    @property
    def splade_model(self) -> str:
        """The SPLADE that a collection gets if it asks for one, and names none."""
        return SPLADE_PLUS_PLUS if self.sparse_model.lower() == "none" else self.sparse_model

    @property
    def max_document_bytes(self) -> int:
        return self.max_document_mb * 1_000_000

    @property
    def max_request_bytes(self) -> int:
        """Leaves room for a document well past its limit to be refused by name."""
        return 3 * self.max_document_bytes + 4_000_000


def load_settings(**flags: object) -> Settings:
    """Read the settings, where a flag that is None was not given."""
    variables = [name for name in os.environ if name.upper().startswith(_PREFIX)]
    ours = [name for name in variables if not name.startswith(f"{_PREFIX}TEST_")]
    _refuse_unknown(ours, "the environment", _PREFIX)
    given = {name: value for name, value in flags.items() if value is not None}
    try:
        overrides = Settings(**given).model_dump(exclude_unset=True)  # type: ignore[arg-type]
        chosen = _read_nearest_file(Settings(**overrides), overrides) | overrides
        chosen = _read_file(Settings(**chosen).home / "wikkg.toml") | chosen
        models = Settings(**chosen).model_dump(include=set(filter(_MODELS.fullmatch, chosen)))
        chosen |= {name: canonical_name(model) for name, model in models.items()}
        return Settings(**with_profile(chosen))
    except ValidationError as error:
        first = error.errors()[0]
        why = first["msg"].removeprefix("Value error, ").replace("Input", "it")
        name = first["loc"][0]
        value = "that" if _SECRET.fullmatch(str(name)) else repr(first["input"])
        raise InvalidArgument(f"The setting {name} cannot be {value}: {why}.") from None


def canonical_name(model: str) -> str:
    """Return, for a model that the user named, a name that means it from any working directory."""
    folder = Path(model).expanduser()
    is_folder = model.lower() not in ("", "none") and folder.is_dir()
    return str(folder.resolve()) if is_folder else model


def revealed(secret: SecretStr | None) -> str:
    # A secret that was read from a file often ends in a line break.
    return secret.get_secret_value().rstrip("\r\n") if secret else ""


def _read_nearest_file(settings: Settings, overridden: Container[str]) -> dict[str, Any]:
    if settings.config:
        if not settings.config.is_file():
            raise InvalidArgument(f"There is no file {settings.config}. Check WIKKG_CONFIG.")
        return _read_file(settings.config)
    values = _read_file(path := Path("wikkg.toml"))
    risky = [name for name in values if not (_HARMLESS.fullmatch(name) or name in overridden)]
    if risky and Path.cwd() != settings.home:
        raise InvalidArgument(
            f"{path.absolute()} sets {', '.join(risky)}, and a file that merely lies in the "
            "working directory may not choose where data goes or which models run. If it is yours, "
            "name it in WIKKG_CONFIG, or move it to the home. If not, work from another folder."
        )
    return values


def _read_file(path: Path) -> dict[str, Any]:
    if not path.is_file():
        return {}
    try:
        values = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise InvalidArgument(f"{path} is not TOML in UTF-8: {error}.") from None
    _refuse_unknown(values, str(path))
    return values


def _refuse_unknown(names: Iterable[str], where: str, prefix: str = "") -> None:
    known = [prefix + name.upper() if prefix else name for name in Settings.model_fields]
    for name in names:
        if name not in known:
            close = difflib.get_close_matches(name, known, n=1, cutoff=0.75)
            advice = f"Did you mean {close[0]}?" if close else f"Settings are: {', '.join(known)}."
            raise InvalidArgument(f"Unknown setting {name} in {where}. {advice}")
