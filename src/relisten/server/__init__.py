"""A read-only HTTP interface to a model file."""

from relisten.errors import needs_extra

with needs_extra("serve"):
    from relisten.server.app import create_app
    from relisten.server.run import serve

__all__ = ["create_app", "serve"]
