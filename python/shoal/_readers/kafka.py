"""Kafka topics, read in a consumer group. Only `commit` moves an offset past a message."""

from __future__ import annotations

import codecs
import logging
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from shoal._errors import BadRequest, Refusal, Unavailable
from shoal._readers.chunks import CHUNK_BYTES, Chunk

_POLL_SECONDS = 0.1
_DEFAULTS = {"auto.offset.reset": "earliest", "client.id": "shoal", "log_level": "4"}
_OURS = {
    "enable.auto.commit": "shoal commits offsets itself, once their messages are safe",
    "enable.partition.eof": "shoal has no use for those events",
    "bootstrap.servers": "use --brokers",
    "metadata.broker.list": "use --brokers",
    "group.id": "use --group",
}
_AT_END = ("latest", "largest", "end")
_LINE_ENDS = bytes.maketrans(b"\r\n", b"  ")
_log = logging.getLogger("shoal.load")


class Message(NamedTuple):
    topic: str
    partition: int
    offset: int
    value: bytes


class Topics:
    """`pending` holds the messages that have been read and not committed. When the group gives a
    partition to another member, its messages leave `pending`, for that member reads them again."""

    def __init__(
        self, brokers: str, topics: Sequence[str], group: str, settings: Mapping[str, str]
    ) -> None:
        try:
            import confluent_kafka
        except ImportError:
            raise BadRequest("reading from Kafka needs: pip install 'shoal[kafka]'") from None
        for name in _OURS.keys() & settings.keys():
            raise BadRequest(f"the Kafka setting [{name}] cannot be given: {_OURS[name]}")
        self.pending: list[Message] = []
        self.idle_since: float | None = None
        """When the last message or share of partitions came. `None` while it has no share."""
        self._kafka: Any = confluent_kafka
        self._uncommitted: dict[tuple[str, int], int] = {}
        self._paused: list[Any] = []
        self._anchored: set[tuple[str, int]] = set()
        self._failure: Any = None
        self._joined = False
        own = {"bootstrap.servers": brokers, "group.id": group, "enable.auto.commit": False}
        config = {**_DEFAULTS, **settings, **own, "error_cb": self._on_error, "logger": _log}
        self._starts_at_end = str(config["auto.offset.reset"]).lower() in _AT_END
        with self._reporting(BadRequest):
            self._consumer = self._kafka.Consumer(config)
            self._consumer.subscribe(
                list(topics), on_assign=self._on_assign, on_revoke=self._on_revoke
            )

    def gather(self, most: int, seconds: float, stopping: Callable[[], bool]) -> None:
        """Reads until there are `most` messages or a chunk's bytes, or the first has waited for
        `seconds`. It returns soon if there is none."""
        size = self._poll(_POLL_SECONDS)
        deadline = time.monotonic() + seconds
        while 0 < len(self.pending) < most and size < CHUNK_BYTES and not stopping():
            if (left := deadline - time.monotonic()) <= 0:
                break
            size += self._poll(min(left, _POLL_SECONDS))

    def chunk(self) -> Chunk:
        """A line for each pending message."""
        values = (message.value.removeprefix(codecs.BOM_UTF8) for message in self.pending)
        lines = [value.translate(_LINE_ENDS).strip() for value in values]
        empty = BadRequest("the message is empty", type="document_parsing_exception")
        refusals = [Refusal(empty, at, document="") for at, it in enumerate(lines, 1) if not it]
        return Chunk(b"\n".join(lines) if any(lines) else b"", 1, refusals)

    def wait(self, seconds: float, stopping: Callable[[], bool]) -> None:
        """Stays in the group meanwhile, and takes no more messages."""
        deadline = time.monotonic() + seconds
        with self._reporting(Unavailable):
            while time.monotonic() < deadline and not stopping():
                self._paused = self._consumer.assignment()
                self._consumer.pause(self._paused)
                self._poll(_POLL_SECONDS)
            self._resume()

    def commit(self) -> None:
        """If the brokers do not take the offsets, the next call offers them again."""
        self._uncommitted |= {(it.topic, it.partition): it.offset + 1 for it in self.pending}
        self.pending = []
        self._offer_offsets()

    def close(self) -> None:
        self._consumer.close()

    def _offer_offsets(self) -> None:
        if self._uncommitted:
            offsets = [self._kafka.TopicPartition(*k, v) for k, v in self._uncommitted.items()]
            try:
                answers = self._consumer.commit(offsets=offsets, asynchronous=False)
            except self._kafka.KafkaException as error:
                _log.warning(f"Kafka did not take the offsets: {error.args[0].str()}")
            else:
                self._forget([answer for answer in answers if not answer.error])

    def _resume(self) -> None:
        paused, self._paused = self._paused, []
        self._consumer.resume(paused)

    def _poll(self, seconds: float) -> int:
        """Returns the size of the message that it has added."""
        message = self._consumer.poll(seconds)
        if message is not None and (error := message.error()):
            self._on_error(error)
            _log.warning(f"Kafka: {error.str()}")
            message = None
        if self._failure:
            raise Unavailable(f"Kafka: {self._failure.str()}")
        if message is None:
            return 0
        value = message.value() or b""
        place = message.topic(), message.partition()
        if self._starts_at_end and place not in self._anchored:
            # Without an offset, whoever reads the partition next would begin past this message.
            self._anchored.add(place)
            self._uncommitted[place] = message.offset()
            self._offer_offsets()
        self.pending.append(Message(*place, message.offset(), value))
        self.idle_since = time.monotonic()
        return len(value)

    def _on_error(self, error: Any) -> None:
        """librdkafka gets over all others by itself, and has logged them."""
        name = error.name()
        # A broker that restarts in the middle of a login fails it too, so only the first counts.
        denied = "AUTHORIZATION" in name or ("AUTHENTICATION" in name and not self._joined)
        if error.fatal() or denied or name == "_AUTO_OFFSET_RESET":
            self._failure = error

    def _on_assign(self, consumer: object, partitions: list[Any]) -> None:
        self._joined, self.idle_since = True, time.monotonic()

    def _on_revoke(self, consumer: object, partitions: list[Any]) -> None:
        gone = {(it.topic, it.partition) for it in partitions}
        self.pending = [it for it in self.pending if (it.topic, it.partition) not in gone]
        self.idle_since = None
        self._anchored -= gone
        self._forget(partitions)
        # A pause outlasts the assignment, so a partition that came back would never be read.
        self._resume()

    def _forget(self, partitions: list[Any]) -> None:
        for it in partitions:
            self._uncommitted.pop((it.topic, it.partition), None)

    @contextmanager
    def _reporting(self, kind: type[BadRequest | Unavailable]) -> Iterator[None]:
        try:
            yield
        except self._kafka.KafkaException as error:
            raise kind(f"Kafka: {error.args[0].str()}") from None
