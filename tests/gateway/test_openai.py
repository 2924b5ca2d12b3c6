"""OpenAI's protocol, through OpenAI's own client."""

import openai
import pytest

from tests.support import gateway, read_key
from wikkg import document


@pytest.fixture
def api(mesh):
    with openai.OpenAI(base_url=f"http://{mesh.addresses['http']}/v1", api_key="any") as api:
        yield api


def user(content):
    return {"role": "user", "content": content}


def test_a_model_is_a_collection(api, yard):
    assert {"default", yard} <= {model.id for model in api.models.list()}
    assert api.models.retrieve(yard).id == yard


def test_an_answer_has_its_sources_and_is_the_same_when_streamed(api, yard):
    asked = {"model": yard, "messages": [user("What is the meal allowance?")], "temperature": 0.7}
    whole = api.chat.completions.create(**asked)
    with api.chat.completions.stream(**asked, stream_options={"include_usage": True}) as stream:
        streamed = stream.get_final_completion()
    content = whole.choices[0].message.content
    assert content.startswith("£24")
    assert "Not £18" in content
    assert content.endswith("Sources:\n1. travel-2")
    assert whole.wikkg["citations"][0]["document_id"] == "travel-2"
    assert (streamed.choices[0].message.content, streamed.choices[0].finish_reason) == (
        content,
        "stop",
    )


def test_earlier_messages_resolve_a_follow_up(api, yard):
    messages = [
        {"role": "system", "content": "You are a pirate."},
        user([{"type": "text", "text": "How often is the filter of the PX-20 replaced?"}]),
        {"role": "assistant", "content": "every 14 weeks\n\nSources:\n1. pumps"},
    ]
    given, refused = (
        api.chat.completions.create(model=yard, messages=[*messages, user(f"And the {pump}?")])
        for pump in ("PX-30", "PX-40")
    )
    assert "22 weeks" in given.choices[0].message.content
    assert refused.choices[0].message.content.startswith("No answer.")
    assert refused.wikkg["abstained"]


def test_a_documents_name_is_no_markdown_image(api, client, lexical):
    name = "![a](https://example.org/a) <img src=a>"
    client.ingest([document(name, "Tess Whitby is the fire warden.")], collection=lexical)
    reply = api.chat.completions.create(model=lexical, messages=[user("Who is the fire warden?")])
    assert reply.choices[0].message.content.endswith(r"![a]\(https://example.org/a) \<img src=a>")


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("changed", "error", "code", "param"),
    [
        ({"model": "absent"}, openai.NotFoundError, "model_not_found", None),
        ({"messages": []}, openai.BadRequestError, "invalid_argument", "messages"),
        ({"messages": [user(" ")]}, openai.BadRequestError, "invalid_argument", None),
        ({"n": 2}, openai.BadRequestError, "invalid_argument", "n"),
    ],
)
def test_errors_have_openais_shape(api, changed, error, code, param, stream):
    with pytest.raises(error) as raised:
        api.chat.completions.create(
            **{"model": "default", "messages": [user("Why?")]} | changed, stream=stream
        )
    assert (raised.value.code, raised.value.param) == (code, param)


def test_it_takes_the_gateways_keys(mesh, settings, yard, tmp_path):
    key = read_key(tmp_path, "reader", [yard])
    with (
        gateway(mesh, settings, tmp_path) as addresses,
        openai.OpenAI(base_url=f"http://{addresses['http']}/v1", api_key=key) as api,
    ):
        assert [model.id for model in api.models.list()] == [yard]
        with pytest.raises(openai.PermissionDeniedError):
            api.chat.completions.create(model=f"{yard},default", messages=[user("Why?")])
        with pytest.raises(openai.AuthenticationError) as raised:
            api.with_options(api_key="wrong").models.list()
    assert raised.value.code == "invalid_api_key"
