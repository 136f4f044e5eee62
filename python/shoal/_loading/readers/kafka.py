"""Kafka topics, read in a consumer group. Only `commit` moves an offset past a message."""

from __future__ import annotations

import re
import time
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from shoal._errors import BadRequest, Unavailable
from shoal._loading.readers import kafka_client
from shoal._loading.readers.chunks import CHUNK_BYTES
from shoal._loading.readers.kafka_client import REQUEST_SECONDS, log, reporting
from shoal._loading.readers.kafka_clocks import Clocks, Place

SILENT_SECONDS = 20.0
"""How long an idle consumer waits for brokers that do not answer."""

_POLL_SECONDS = 0.1
_CHECK_SECONDS = 0.5
_AT_END = ("latest", "largest", "end")


class Message(NamedTuple):
    topic: str
    partition: int
    offset: int
    timestamp: int
    """Milliseconds since the epoch, or negative if the message has no time."""
    key: bytes | None
    value: bytes | None
    """`None` makes the message a tombstone."""


class Topics:
    """`pending` holds the messages that have been read and not committed. When the group gives a
    partition to another member, its messages leave `pending`, for that member reads them again.

    If the group has no offsets, it starts from those of `former_group`."""

    def __init__(
        self,
        brokers: str,
        topics: Sequence[str],
        group: str,
        settings: Mapping[str, str],
        former_group: str | None = None,
    ) -> None:
        self.pending: list[Message] = []
        self.rebalances = 0
        """Goes up whenever this member's share of the partitions changes."""
        self._kafka = kafka_client.library()
        self._topics, self._group = list(topics), group
        self._uncommitted: dict[Place, int] = {}
        self._clocks = Clocks()
        self._read_to: dict[Place, int] = {}
        self._paused: list[Any] = []
        self._anchored: set[Place] = set()
        self._failure: Any = None
        self._joined = self._has_share = False
        self._active_at = self._checked_at = time.monotonic()
        self._silent_since: float | None = None
        config = kafka_client.configuration(brokers, group, settings)
        self._starts_at_end = str(config["auto.offset.reset"]).lower() in _AT_END
        self._inherit: Callable[[], None] | None = None
        with reporting(BadRequest):
            self._consumer = self._kafka.Consumer(config | {"error_cb": self._on_error})
            # A broker answers in order, and may be holding a fetch open.
            self._patience = REQUEST_SECONDS + 2 * int(config.get("fetch.wait.max.ms", 500)) / 1000
            if former_group:
                inherit = kafka_client.inherit_offsets
                self._inherit = partial(inherit, self._consumer, config, topics, former_group)
            else:
                self._subscribe()

    def gather(self, most: int, seconds: float, stopping: Callable[[], bool]) -> None:
        """Reads until there are `most` messages or a chunk's bytes, or the first has waited for
        `seconds`. It returns soon if there is none."""
        if self._inherit:
            self._try_inheriting(self._inherit)
        size = self._poll(_POLL_SECONDS)
        deadline = time.monotonic() + seconds
        while 0 < len(self.pending) < most and size < CHUNK_BYTES and not stopping():
            if (left := deadline - time.monotonic()) <= 0:
                break
            size += self._poll(min(left, _POLL_SECONDS))

    def share(self) -> list[str]:
        """A name for each of this member's partitions, which no other group or cluster has."""
        with reporting(Unavailable):
            cluster = self._consumer.list_topics(self.pending[0].topic, self._patience).cluster_id
            places = self._consumer.assignment()
        return [f"{cluster}/{self._group}/{place.topic}/{place.partition}" for place in places]

    def confirm_share(self) -> None:
        """Raises unless the group still counts on this member. It commits the offsets at which the
        pending messages start, which Kafka takes from no one else."""
        self._uncommitted |= {
            (message.topic, message.partition): message.offset for message in reversed(self.pending)
        }
        self._offer_offsets()
        if self._uncommitted:
            raise Unavailable("Kafka has not confirmed that this consumer has its partitions")

    def times(self) -> list[int]:
        """The time of each pending message, in nanoseconds."""
        stamps = [
            ((message.topic, message.partition), message.timestamp) for message in self.pending
        ]
        with reporting(Unavailable):
            self._recall_clocks({place for place, _ in stamps})
        return self._clocks.times(stamps)

    def wait(self, seconds: float, stopping: Callable[[], bool]) -> None:
        """Stays in the group meanwhile, and takes no more messages."""
        deadline = time.monotonic() + seconds
        with reporting(Unavailable):
            while time.monotonic() < deadline and not stopping():
                self._paused = self._consumer.assignment()
                self._consumer.pause(self._paused)
                self._poll(_POLL_SECONDS)
            self._resume()

    def commit(self) -> None:
        """If the brokers do not take the offsets, the next call offers them again."""
        ends = {(message.topic, message.partition): message.offset + 1 for message in self.pending}
        self._clocks.advance(ends)
        self._uncommitted |= ends
        self.pending = []
        self._offer_offsets()

    def has_been_idle(self, seconds: float) -> bool:
        """Whether no message has come for so long, and the brokers say that there is none. It
        raises once they have been silent for too long to tell."""
        now = time.monotonic()
        if now < self._active_at + seconds or now < self._checked_at + _CHECK_SECONDS:
            return False
        self._checked_at = now
        try:
            is_drained = self._is_drained()
        except self._kafka.KafkaException as error:
            if self._silent_since is None or self._silent_since < self._active_at:
                self._silent_since = now
            if time.monotonic() < self._silent_since + SILENT_SECONDS:
                return False
            raise Unavailable(
                f"Kafka's brokers have not answered for {SILENT_SECONDS:.0f} s, so messages may be "
                f"left unread: {error.args[0].str()}"
            ) from None
        self._silent_since = None
        return is_drained

    def close(self) -> None:
        self._consumer.close()

    def _is_drained(self) -> bool:
        if not (places := self._consumer.assignment()):
            self._consumer.list_topics(timeout=self._patience)
            return self._has_share
        return not self._uncommitted and all(
            end.offset <= self._read_to.get((end.topic, end.partition), -1)
            for end in kafka_client.ends(self._consumer, places, self._patience)
        )

    def _subscribe(self) -> None:
        self._consumer.subscribe(self._topics, on_assign=self._on_assign, on_revoke=self._on_revoke)

    def _try_inheriting(self, inherit: Callable[[], None]) -> None:
        try:
            inherit()
        except self._kafka.KafkaException as error:
            self._on_error(error.args[0])
            log.warning(f"Kafka: {error.args[0].str()}; trying again")
        except re.error as error:
            raise BadRequest(f"cannot read the pattern of a topic: {error}") from None
        else:
            self._inherit = None
            with reporting(BadRequest):
                self._subscribe()

    def _recall_clocks(self, places: set[Place]) -> None:
        if unknown := [place for place in places if place not in self._clocks]:
            asked = [self._kafka.TopicPartition(*place) for place in unknown]
            found = kafka_client.committed(self._consumer, asked)
            saved = {(place.topic, place.partition): place.metadata for place in found}
            for place in unknown:
                self._clocks.recall(place, saved.get(place))

    def _offer_offsets(self) -> None:
        if not self._uncommitted:
            return
        try:
            self._recall_clocks({*self._uncommitted})
            offsets = [
                self._kafka.TopicPartition(*place, offset, self._clocks.saved(place))
                for place, offset in self._uncommitted.items()
            ]
            answers = self._consumer.commit(offsets=offsets, asynchronous=False)
        except self._kafka.KafkaException as error:
            self._on_error(error.args[0])
            log.warning(f"Kafka did not take the offsets: {error.args[0].str()}")
        else:
            for answer in answers:
                if not answer.error:
                    self._uncommitted.pop((answer.topic, answer.partition), None)

    def _resume(self) -> None:
        paused, self._paused = self._paused, []
        self._consumer.resume(paused)

    def _poll(self, seconds: float) -> int:
        """Returns the size of the message that it has added."""
        message = self._consumer.poll(seconds)
        if message is not None and (error := message.error()):
            if error.name() == "_PARTITION_EOF":
                self._read_to[message.topic(), message.partition()] = message.offset()
            else:
                self._on_error(error)
                log.warning(f"Kafka: {error.str()}")
            message = None
        if self._failure:
            raise Unavailable(f"Kafka: {self._failure.str()}")
        if message is None:
            return 0
        place, offset = (message.topic(), message.partition()), message.offset()
        if self._starts_at_end and place not in self._anchored:
            # Without an offset, whoever reads the partition next would begin past this message.
            self._anchored.add(place)
            self._uncommitted[place] = offset
            self._offer_offsets()
        key, value = message.key(), message.value()
        self.pending.append(Message(*place, offset, message.timestamp()[1], key, value))
        self._read_to[place] = offset + 1
        self._active_at = time.monotonic()
        return len(key or b"") + len(value or b"")

    def _on_error(self, error: Any) -> None:
        """librdkafka recovers from all other errors by itself, and has logged them."""
        name = error.name()
        # A broker that restarts in the middle of a login fails it too, so only the first counts.
        denied = "AUTHORIZATION" in name or ("AUTHENTICATION" in name and not self._joined)
        if error.fatal() or denied or name == "_AUTO_OFFSET_RESET":
            self._failure = error

    def _on_assign(self, consumer: object, partitions: list[Any]) -> None:
        self._joined = self._has_share = True
        self._active_at = time.monotonic()
        self.rebalances += 1

    def _on_revoke(self, consumer: object, partitions: list[Any]) -> None:
        gone = {(revoked.topic, revoked.partition) for revoked in partitions}
        self.pending = [
            message for message in self.pending if (message.topic, message.partition) not in gone
        ]
        self._has_share = False
        self.rebalances += 1
        self._anchored -= gone
        for place in gone:
            self._uncommitted.pop(place, None)
            self._read_to.pop(place, None)
            self._clocks.forget(place)
        # A pause outlasts the assignment, so a partition that came back would never be read.
        self._resume()
