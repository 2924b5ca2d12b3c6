"""The OpenAPI document, generated from the proto's descriptors and comments."""

from collections.abc import Iterable
from functools import cache
from importlib import metadata, resources
from typing import Any

from google.protobuf.descriptor import Descriptor, FieldDescriptor
from google.protobuf.descriptor_pb2 import FileDescriptorSet

from wikkg_gateway.http.routes import HttpRoute, http_routes, upload_route

Json = dict[str, Any]

_SCALARS: dict[int, Json] = {
    FieldDescriptor.TYPE_STRING: {"type": "string"},
    FieldDescriptor.TYPE_BYTES: {"type": "string", "contentEncoding": "base64"},
    FieldDescriptor.TYPE_BOOL: {"type": "boolean"},
    FieldDescriptor.TYPE_UINT32: {"type": "integer", "minimum": 0},
    FieldDescriptor.TYPE_FLOAT: {"type": "number"},
    FieldDescriptor.TYPE_DOUBLE: {"type": "number"},
}
_WELL_KNOWN: dict[str, Json] = {
    "google.protobuf.Struct": {"type": "object"},
    "google.protobuf.Value": {},
    "google.protobuf.Duration": {"type": "string", "examples": ["0.042s"]},
}
_ERROR: Json = {
    "type": "object",
    "properties": {
        "code": {"type": "string", "description": "The name of the gRPC status."},
        "message": {"type": "string", "description": "The cause and the way out."},
    },
}
# The steps of a comment's path, which are field numbers in descriptor.proto.
_MESSAGE, _SERVICE, _MEMBER = 4, 6, 2


@cache
def openapi() -> Json:
    schemas: Json = {"Error": _ERROR}
    paths: Json = {}
    for route in http_routes():
        path = paths.setdefault(route.template.replace("=**", ""), {})
        path[route.verb.lower()] = _operation(route, schemas)
    paths[upload_route().template.replace("=**", "")]["put"] = _upload(schemas)
    return {
        "openapi": "3.1.0",
        "info": {"title": "WikKG", "version": metadata.version("wikkg")},
        "paths": paths,
        "security": [{"key": []}, {}],
        "components": {
            "schemas": schemas,
            "securitySchemes": {"key": {"type": "http", "scheme": "bearer"}},
        },
    }


def _operation(route: HttpRoute, schemas: Json) -> Json:
    method, service = route.method, route.method.containing_service
    places = {method.input_type.fields_by_name[name]: "path" for name in route.path_fields}
    places |= {} if route.has_body else dict.fromkeys(route.other_fields, "query")
    operation: Json = {
        "operationId": method.name,
        "tags": [service.name],
        "description": _comment(service.file.name, _SERVICE, service.index, _MEMBER, method.index),
        "parameters": [_parameter(field, place, schemas) for field, place in places.items()],
        "responses": _responses(_message(method.output_type, schemas), method.server_streaming),
    }
    if route.gives_a_file:
        operation["responses"]["200"] = {"description": "The file.", "content": {"*/*": {}}}
    if route.has_body:
        body = _object(route.other_fields, schemas)
        operation["requestBody"] = {"content": {"application/json": {"schema": body}}}
    return operation


def _parameter(field: FieldDescriptor, place: str, schemas: Json) -> Json:
    described: Json = {"schema": _field(field, schemas)}
    if field.message_type:
        described = {"content": {"application/json": described}}
    return {"name": field.name, "in": place, "required": place == "path", **described}


def _upload(schemas: Json) -> Json:
    route, text = upload_route(), {"type": "string"}
    return {
        "operationId": "Upload",
        "tags": [route.method.containing_service.name],
        "description": "Ingests one file, whose kind the id's suffix tells. With `Accept: "
        "application/x-ndjson`, progress is streamed.",
        "parameters": [
            *(
                {"name": n, "in": "path", "required": True, "schema": text}
                for n in route.path_fields
            ),
            {"name": "replace", "in": "query", "schema": {"type": "boolean"}},
            {"name": "no_wait", "in": "query", "schema": {"type": "boolean"}},
            {"name": "modified", "in": "query", "schema": text | {"format": "date-time"}},
        ],
        "requestBody": {"content": {"application/octet-stream": {}}},
        "responses": _responses(_message(route.method.output_type, schemas), streams=False),
    }


def _responses(schema: Json, streams: bool) -> Json:
    return {
        "200": {
            "description": "One message a line." if streams else "Done.",
            "content": {
                "application/x-ndjson" if streams else "application/json": {"schema": schema}
            },
        },
        "default": {
            "description": "Failed.",
            "content": {"application/json": {"schema": {"$ref": "#/components/schemas/Error"}}},
        },
    }


def _message(message: Descriptor, schemas: Json) -> Json:
    if message.full_name in _WELL_KNOWN:
        return _WELL_KNOWN[message.full_name]
    if message.name not in schemas:
        schemas[message.name] = {"description": _comment(message.file.name, *_path(message))}
        schemas[message.name] |= _object(message.fields, schemas)
    return {"$ref": f"#/components/schemas/{message.name}"}


def _object(fields: Iterable[FieldDescriptor], schemas: Json) -> Json:
    return {
        "type": "object",
        "properties": {field.name: _field(field, schemas) for field in fields},
    }


def _field(field: FieldDescriptor, schemas: Json) -> Json:
    is_map = bool(field.message_type and field.message_type.GetOptions().map_entry)
    if field.message_type and is_map:
        value = _SCALARS[field.message_type.fields_by_name["value"].type]
        schema = {"type": "object", "additionalProperties": value}
    elif field.message_type:
        schema = _message(field.message_type, schemas)
    elif field.enum_type:
        schema = {"type": "string", "enum": [value.name for value in field.enum_type.values]}
    else:
        schema = _SCALARS[field.type]
    if field.is_repeated and not is_map:
        schema = {"type": "array", "items": schema}
    assert field.containing_type
    path = (*_path(field.containing_type), _MEMBER, field.index)
    return schema | {"description": _comment(field.containing_type.file.name, *path)}


def _path(message: Descriptor) -> tuple[int, int]:
    return _MESSAGE, list(message.file.message_types_by_name).index(message.name)


def _comment(file: str, *path: int) -> str:
    return " ".join(_comments()[file, path].split())


@cache
def _comments() -> dict[tuple[str, tuple[int, ...]], str]:
    saved = resources.files("wikkg.v1").joinpath("comments.binpb").read_bytes()
    return {
        (file.name, tuple(place.path)): place.leading_comments
        for file in FileDescriptorSet.FromString(saved).file
        for place in file.source_code_info.location
    }
