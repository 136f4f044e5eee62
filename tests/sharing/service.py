"""A WSGI service that opens its folder on import. `/ID` writes a document."""

import json
import os

import shoal

db = shoal.open(os.environ["FOLDER"])


def application(environ, start_response):
    try:
        db["events"].put({"worker": os.getpid()}, id=environ["PATH_INFO"][1:], op_type="create")
        outcome = "written"
    except shoal.OutcomeUnknown:
        outcome = "unknown"
    start_response("200 OK", [])
    return [json.dumps({"outcome": outcome, "worker": os.getpid()}).encode()]
