"""protovalidate's option definitions, which the stubs import.

A process can register that schema only once, so a caller's own generated copy comes first.
"""

try:
    from buf.validate import validate_pb2
except ImportError:
    from wikkg._rules import validate_pb2

__all__ = ["validate_pb2"]
