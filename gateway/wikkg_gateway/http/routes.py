"""The HTTP routes that the proto's `google.api.http` options declare."""

import re
from dataclasses import dataclass

from google.api import annotations_pb2
from google.protobuf.descriptor import FieldDescriptor, MethodDescriptor

from wikkg_gateway.http.upload import UPLOAD_TEMPLATE
from wikkg_gateway.service import GATEWAY, PUBLIC_SERVICES


@dataclass(frozen=True)
class HttpRoute:
    method: MethodDescriptor
    verb: str
    template: str
    has_body: bool

    @property
    def gives_a_file(self) -> bool:
        return self.method.name == "GetOriginal"

    @property
    def path_fields(self) -> list[str]:
        return re.findall(r"\{(\w+)", self.template)

    @property
    def other_fields(self) -> list[FieldDescriptor]:
        """The fields that travel in the body or, if there is none, in the query string."""
        return [
            field for field in self.method.input_type.fields if field.name not in self.path_fields
        ]


def upload_route() -> HttpRoute:
    """Ingest again, for a body that is one file's bytes."""
    return HttpRoute(GATEWAY.methods_by_name["Ingest"], "PUT", UPLOAD_TEMPLATE, has_body=True)


def http_routes() -> list[HttpRoute]:
    routes = []
    for method in (method for service in PUBLIC_SERVICES for method in service.methods):
        rule = method.GetOptions().Extensions[annotations_pb2.http]
        verb = rule.WhichOneof("pattern")
        routes.append(HttpRoute(method, verb.upper(), getattr(rule, verb), bool(rule.body)))
    return routes
