"""A small file of records, each added whole or not at all.

    journal = header record+
    header  = "shoaljnl" format:u32 length:u64 crc:u32     crc of the 20 bytes before it
    record  = size:u32 crc:u32 payload:[u8; size]          crc of the payload

Numbers are little-endian. `length` counts the committed bytes, header included. A record is
synced before the header that commits it, which lies within one sector. So whatever is past
`length` is a torn write that nobody was told of, and any fault before it is damage.
"""

from __future__ import annotations

import os
import struct
from contextlib import suppress
from pathlib import Path
from zlib import crc32

from shoal._errors import Damaged, Error, OutcomeUnknown, Unavailable, UnsupportedFormat
from shoal._node.files import reporting, sync, sync_folder, write_atomically

FORMAT = 1
_MAGIC = b"shoaljnl"
_HEADER = struct.Struct("<8sIQ")
_CRC = struct.Struct("<I")
_RECORD = struct.Struct("<II")
_START = _HEADER.size + _CRC.size


class Journal:
    """A journal is not safe across threads. Call `read` before writing."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.size = 0
        self._refusal: Error | None = None

    @staticmethod
    def create(path: Path, payload: bytes) -> None:
        with reporting("write", path):
            write_atomically(path, Journal.encode(payload))

    @staticmethod
    def encode(payload: bytes) -> bytes:
        """The bytes of a journal with this one record."""
        record = _record(payload)
        return _header(_START + len(record)) + record

    def read(self) -> list[bytes]:
        with reporting("read", self.path):
            try:
                data = self.path.read_bytes()
            except FileNotFoundError:
                raise self._damaged("it is missing") from None
        length = self._committed_length(data)
        payloads = []
        at = _START
        while at + _RECORD.size <= length:
            size, crc = _RECORD.unpack_from(data, at)
            payload = data[at + _RECORD.size : at + _RECORD.size + size]
            if crc32(payload) != crc or not payload:
                raise self._damaged(f"the record at byte {at} fails its checksum")
            payloads.append(payload)
            at += _RECORD.size + size
        if at != length or not payloads:
            raise self._damaged("its records do not fill it")
        self.size = length
        return payloads

    def settle(self) -> None:
        """Makes what was read durable: its writer may have died before its sync."""
        with reporting("sync", self.path), self.path.open("rb") as file:
            sync(file.fileno())
            sync_folder(self.path.parent)

    def append(self, payload: bytes) -> None:
        self._check_writable()
        record = _record(payload)
        with reporting("write", self.path), self.path.open("r+b") as file:
            file.seek(self.size)
            file.write(record)
            file.flush()
            sync(file.fileno())
            header = _header(self.size + len(record))
            try:
                os.pwrite(file.fileno(), header, 0)
                sync(file.fileno())
            except OSError as error:
                # Linux marks the page as written all the same, so `settle` would pass over it.
                with suppress(OSError):
                    os.pwrite(file.fileno(), header, 0)
                raise self._fail(error) from error
        self.size += len(record)

    def rewrite(self, payload: bytes) -> None:
        """Replaces all records by one."""
        self._check_writable()
        with reporting("write", self.path):
            before = self.path.stat().st_ino
        try:
            self.create(self.path, payload)
        except Error as error:
            if self.path.stat().st_ino != before:
                raise self._fail(error.__cause__) from error
            raise
        self.size = _START + _RECORD.size + len(payload)

    def close(self) -> None:
        self._refusal = Unavailable("the database is closed")

    def _fail(self, cause: BaseException | None) -> OutcomeUnknown:
        """Refuses all later records, since the last one may or may not be on disk."""
        reason = f"a write to {self.path} failed; check the disk, then open the folder again"
        self._refusal = Error(reason, type="i_o_exception")
        return OutcomeUnknown(f"the change may or may not be kept ({cause}): {reason}")

    def _check_writable(self) -> None:
        if self._refusal:
            raise self._refusal

    def _committed_length(self, data: bytes) -> int:
        if len(data) < _START or not data.startswith(_MAGIC):
            raise self._damaged("it does not begin as a shoal file does")
        if (crc32(data[: _HEADER.size]),) != _CRC.unpack_from(data, _HEADER.size):
            raise self._damaged("its header fails its checksum")
        _, found, length = _HEADER.unpack_from(data)
        if found > FORMAT:
            raise UnsupportedFormat(
                f"{self.path} has format {found}, "
                f"but this shoal reads up to {FORMAT}: upgrade shoal"
            )
        if length > len(data):
            raise self._damaged(f"it has {len(data)} bytes where {length} were written")
        return int(length)

    def _damaged(self, fault: str) -> Damaged:
        return Damaged(f"{self.path} is damaged: {fault}; restore the folder from a backup")


def _header(length: int) -> bytes:
    fields = _HEADER.pack(_MAGIC, FORMAT, length)
    return fields + _CRC.pack(crc32(fields))


def _record(payload: bytes) -> bytes:
    return _RECORD.pack(len(payload), crc32(payload)) + payload
