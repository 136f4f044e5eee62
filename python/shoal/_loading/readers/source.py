"""The bytes of a file or a stream: unzipped, and as UTF-8."""

from __future__ import annotations

import codecs
import io
import os
import zlib
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing
from itertools import chain
from pathlib import Path
from typing import IO, Any

from shoal._errors import BadRequest
from shoal._loading.readers.chunks import CHUNK_BYTES

File = str | os.PathLike[str] | IO[bytes]

HEAD_BYTES = 4 << 20
NAME_THE_ENCODING = "name its encoding with --encoding, such as utf-16, cp1252 or gb18030"
_GZIP = b"\x1f\x8b"


class _Counted(io.RawIOBase):
    def __init__(self, stream: IO[bytes], source: Source) -> None:
        self._stream, self._source = stream, source
        source.position = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._stream.read(len(buffer))
        buffer[: len(data)] = data
        self._source.position += len(data)
        return len(data)


class Source:
    """A regular file can be read many times. Of a stream, only the head can."""

    def __init__(self, file: File, encoding: str = "utf-8") -> None:
        try:
            "".encode(encoding)
        except LookupError:
            raise BadRequest(f"there is no encoding [{encoding}]") from None
        self._encoding = codecs.lookup(encoding).name
        self._file: Path | IO[bytes]
        self.path: Path | None = None
        if isinstance(file, str | os.PathLike):
            self._file, self.name = Path(file), os.fspath(file)
            self.path = self._file if self._file.is_file() else None
        elif hasattr(file, "read") and not isinstance(file, io.TextIOBase):
            name = getattr(file, "name", None)
            self._file, self.name = file, name if isinstance(name, str) else "<stream>"
        else:
            raise BadRequest(
                f"load takes paths and binary files, not {type(file).__name__}; "
                "use bulk for documents"
            )
        self.size = self.path.stat().st_size if self.path else None
        self.position = 0
        """How much of `size` the latest reading has come through."""
        self._begun: tuple[bytes, Iterator[bytes]] | None = None

    def head(self) -> bytes:
        if self.path:
            with closing(self._read(HEAD_BYTES)) as blocks:
                return next(blocks, b"")
        if not self._begun:
            blocks = self._read(HEAD_BYTES)
            self._begun = next(blocks, b""), blocks
        return self._begun[0]

    def blocks(self) -> Iterator[bytes]:
        """The whole input, without a byte order mark. The last block, and no other, is empty."""
        if self._begun:
            return chain(filter(None, self._begun[:1]), self._begun[1], [b""])
        return chain(self._read(CHUNK_BYTES), [b""])

    def _read(self, size: int) -> Generator[bytes, None, None]:
        try:
            with ExitStack() as stack:
                file = self._file
                raw = stack.enter_context(file.open("rb", 0)) if isinstance(file, Path) else file
                buffered = io.BufferedReader(_Counted(raw, self))
                stream: io.BufferedIOBase = buffered
                if buffered.peek(2).startswith(_GZIP):
                    from gzip import GzipFile

                    stream = GzipFile(fileobj=buffered)
                blocks: Iterator[bytes] = iter(lambda: stream.read(size), b"")
                if self._encoding != "utf-8":
                    blocks = map(str.encode, codecs.iterdecode(blocks, self._encoding))
                if first := next(blocks, b"").removeprefix(codecs.BOM_UTF8):
                    yield first
                yield from blocks
        except UnicodeError:
            raise self.undecodable() from None
        except (OSError, EOFError, zlib.error) as error:
            reason = getattr(error, "strerror", None) or error
            raise BadRequest(f"cannot read {self.name}: {reason}") from error

    def undecodable(self) -> BadRequest:
        return BadRequest(f"{self.name} is not {self._encoding.upper()}; {NAME_THE_ENCODING}")
