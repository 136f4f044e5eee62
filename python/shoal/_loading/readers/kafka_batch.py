"""A batch of Kafka messages as JSON Lines, with the ids and tombstones that their keys give."""

from __future__ import annotations

import codecs
from array import array
from collections.abc import Sequence

from shoal._actions.documents.fences import Fence
from shoal._actions.documents.load import Records
from shoal._core.readers import nan_as_null
from shoal._errors import BadRequest, Refusal
from shoal._loading.readers.chunks import Chunk
from shoal._loading.readers.kafka import Message

_LINE_ENDS = bytes.maketrans(b"\r\n", b"  ")


class MessageBatch:
    """Messages are numbered from 1, and a refusal's line is its message's number. Each message is
    among `documents`, `tombstones` or `refusals`."""

    def __init__(self, messages: Sequence[Message], times: list[int], ids_from_keys: bool) -> None:
        self.documents: list[int] = []
        self.tombstones: set[int] = set()
        self.refusals: list[Refusal] = []
        self._times = times
        self._lines: dict[int, bytes] = {}
        self._keys: dict[int, str] = {}
        for number, message in enumerate(messages, 1):
            line = (
                (message.value or b"").removeprefix(codecs.BOM_UTF8).translate(_LINE_ENDS).strip()
            )
            try:
                if ids_from_keys:
                    self._keys[number] = _as_id(message.key)
                self._add(number, line, message.value is None)
            except BadRequest as error:
                text = line.decode(errors="backslashreplace")
                self.refusals.append(Refusal(error, number, document=text))

    def chunk(self, numbers: Sequence[int], dated_index: str | None = None) -> Chunk:
        data = nan_as_null(b"\n".join([self._lines[number] for number in numbers]))
        return Chunk(data, array("Q", numbers).tobytes(), dated_index=dated_index)

    def records(self, numbers: Sequence[int], fence: Fence) -> Records:
        """What goes with the chunk of these messages."""
        return Records(
            fence,
            [self._times[number - 1] for number in numbers],
            [self._keys[number] for number in numbers] if self._keys else [],
            [line for line, number in enumerate(numbers, 1) if number in self.tombstones],
        )

    def _add(self, number: int, line: bytes, is_tombstone: bool) -> None:
        if line:
            self.documents.append(number)
        elif not is_tombstone:
            raise BadRequest("the message is empty", type="document_parsing_exception")
        elif number in self._keys:
            self.tombstones.add(number)
        else:
            raise BadRequest(
                "the message is empty; a tombstone deletes a document only with --id-from-key",
                type="document_parsing_exception",
            )
        # A blank line would not be an item of the write.
        self._lines[number] = line or b"{}"


def _as_id(key: bytes | None) -> str:
    if not key:
        raise BadRequest("the message has no key to take its id from")
    try:
        return key.decode()
    except UnicodeDecodeError:
        raise BadRequest(f"the message's key, {key[:40]!r}, is not UTF-8") from None
