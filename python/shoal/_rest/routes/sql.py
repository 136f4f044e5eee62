"""SQL. Its modules are imported by the first request, since sqlglot takes a while."""

from __future__ import annotations

from shoal._actions import bodies
from shoal._coordinator.coordinator import Coordinator
from shoal._errors import BadRequest, invalid_request
from shoal._rest.messages import Request, Response
from shoal._rest.router import route
from shoal._sql import formats
from shoal._sql.request import SqlRequest
from shoal._state.cluster_state import Json

_MEDIA = {"txt": "text/plain", "csv": "text/csv", "tsv": "text/tab-separated-values"}


class _Closing(bodies.Body):
    cursor: str


@route("GET POST", "/_sql", params="delimiter", body=True)
def query(c: Coordinator, r: Request) -> Response | Json:
    from shoal._sql import cursors

    request = bodies.parse(r.object(), SqlRequest, "the SQL request")
    accepted = (name for name, media in _MEDIA.items() if r.accept.startswith(media))
    format, delimiter = r.text("format") or next(accepted, "json"), r.text("delimiter")
    if request.columnar and format in _MEDIA:
        raise invalid_request(f"[columnar] has no meaning in the format [{format}]")
    if delimiter is not None and (format != "csv" or len(delimiter) != 1 or delimiter in '"\r\n\t'):
        raise BadRequest("[delimiter] is for csv: one character, not a quote, tab or line break")
    first = not request.cursor
    table = (
        cursors.next_page(c, request.cursor) if request.cursor else cursors.first_page(c, request)
    )
    if format not in _MEDIA:
        return formats.to_json(table, header=first, columnar=request.columnar)
    header = first and not (format == "csv" and "header=absent" in r.accept)
    rows = formats.lines(table, header=header)
    if format == "txt":
        text = formats.to_text(rows, header=header)
    else:
        text = formats.to_csv(rows, delimiter or ",") if format == "csv" else formats.to_tsv(rows)
    headers = (("Cursor", table.cursor),) if table.cursor else ()
    return Response(200, text.encode(), f"{_MEDIA[format]}; charset=UTF-8", headers)


@route("GET POST", "/_sql/translate", body=True)
def translate(c: Coordinator, r: Request) -> bytes:
    from shoal._sql import execution

    return execution.translate(c, bodies.parse(r.object(), SqlRequest, "the SQL request"))


@route("POST", "/_sql/close", body=True)
def close(c: Coordinator, r: Request) -> Json:
    from shoal._sql import cursors

    return {"succeeded": cursors.close(c, bodies.parse(r.object(), _Closing, "the request").cursor)}
