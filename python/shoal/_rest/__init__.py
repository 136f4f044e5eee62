"""Elasticsearch's REST API: a request goes in and a response comes out, with no sockets."""

from shoal._rest.calls import call
from shoal._rest.dispatch import handle

__all__ = ["call", "handle"]
