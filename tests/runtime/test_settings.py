import pytest

from tests.support import ROOT
from wikkg.errors import InvalidArgument
from wikkg_runtime.models.hub import locate
from wikkg_runtime.settings import Settings, load_settings


@pytest.fixture(autouse=True)
def folders(tmp_path, monkeypatch):
    (tmp_path / "home").mkdir()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("WIKKG_HOME", str(tmp_path / "home"))


def test_flags_beat_variables_which_beat_files(tmp_path, monkeypatch):
    names = ["max_top_k", "max_query_chars", "max_metadata_kb", "max_document_mb"]
    (tmp_path / "home/wikkg.toml").write_text("".join(f"{name} = 4\n" for name in names))
    (tmp_path / "wikkg.toml").write_text("".join(f"{name} = 3\n" for name in names[:3]))
    for name in names[:2]:
        monkeypatch.setenv(f"WIKKG_{name.upper()}", "2")
    settings = load_settings(max_top_k=1, max_query_chars=None)
    assert [getattr(settings, name) for name in names] == [1, 2, 3, 4]


def test_an_unknown_variable_is_an_error_with_a_suggestion(monkeypatch):
    monkeypatch.setenv("WIKKG_MAX_TOPK", "5")
    with pytest.raises(InvalidArgument, match=r"WIKKG_MAX_TOPK.*Did you mean WIKKG_MAX_TOP_K"):
        load_settings()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("colour = 'red'", "Unknown setting colour in .*wikkg.toml"),
        ("max_top_k = 'many'", "max_top_k cannot be 'many'"),
        ("device = 'tpu'", "'auto', 'cpu' or 'cuda'"),
        ("grpc = 'localhost'", "HOST:PORT"),
        ("max_top_k =", "not TOML"),
        ("linker_address = 'a:1,b:2'", "IP addresses"),
        ("neo4j_url = 'localhost:7687'", "bolt://HOST:PORT"),
    ],
)
def test_a_bad_file_is_explained(tmp_path, content, message):
    (tmp_path / "home/wikkg.toml").write_text(content)
    with pytest.raises(InvalidArgument, match=message):
        load_settings()


@pytest.mark.parametrize(
    "line",
    [
        "address = '127.0.0.1:1'",
        "llm_url = 'http://127.0.0.1:1/v1'",
        "opensearch_url = 'http://127.0.0.1:1'",
        "home = 'here'",
        "generator_model = 'theirs'",
        "delft_weights = 'theirs'",
        "profile = 'paper'",
        "log_user_text = true",
        "config = 'wikkg.toml'",
    ],
)
def test_a_stray_file_cannot_redirect_data_or_choose_models(tmp_path, monkeypatch, line):
    monkeypatch.delenv("WIKKG_HOME")
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    (tmp_path / "wikkg.toml").write_text(line)
    with pytest.raises(InvalidArgument, match=rf"sets {line.split()[0]},.*WIKKG_CONFIG"):
        load_settings()
    monkeypatch.setenv("WIKKG_CONFIG", "wikkg.toml")
    assert line.split()[0] in load_settings().model_fields_set


def test_the_homes_file_is_trusted_from_within_the_home(tmp_path, monkeypatch):
    (tmp_path / "home/wikkg.toml").write_text("address = '127.0.0.1:1'")
    monkeypatch.chdir(tmp_path / "home")
    assert load_settings().address == "127.0.0.1:1"


def test_a_stray_folder_cannot_pose_as_a_default_model(tmp_path):
    (stray := tmp_path / Settings().similarity_model).mkdir(parents=True)
    assert locate(load_settings().similarity_model).resolve() != stray
    assert locate(load_settings(nli_model=Settings().similarity_model).nli_model) == stray


def test_a_file_saved_by_notepad_is_read(tmp_path):
    (tmp_path / "wikkg.toml").write_bytes(b"\xef\xbb\xbfmax_top_k = 7\r\n")
    assert load_settings().max_top_k == 7


def test_every_setting_is_documented():
    page = (ROOT / "docs/settings.md").read_text()
    assert [name for name in Settings.model_fields if f"`{name}`" not in page] == []


@pytest.mark.parametrize(
    "content",
    [
        "opensearch_url = 'https://me:271828@host:9200'",
        "neo4j_password = 271828",
        "api_key = [271828]",
        "metrics_token = 271828x",
    ],
)
def test_no_error_quotes_a_secret(tmp_path, content):
    (tmp_path / "home/wikkg.toml").write_text(content)
    with pytest.raises(InvalidArgument) as raised:
        load_settings()
    assert "271828" not in str(raised.value)
