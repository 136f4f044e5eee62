"""librdkafka's consumer: its settings, its errors, and the offsets that a new group starts from."""

from __future__ import annotations

import logging
import re
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from typing import Any

from shoal._errors import BadRequest, Unavailable

REQUEST_SECONDS = 5.0
"""How long a question to the brokers may take before it counts as failed."""

_DEFAULTS = {"auto.offset.reset": "earliest", "client.id": "shoal", "log_level": "4"}
_OURS = {
    "enable.auto.commit": "shoal commits offsets itself, once their messages are safe",
    "enable.partition.eof": "shoal needs those events to tell when it is idle",
    "bootstrap.servers": "use --brokers",
    "metadata.broker.list": "use --brokers",
    "group.id": "use --group",
}
_QUIET_SECONDS = 30


class _WithoutRepeats(logging.Filter):
    """librdkafka logs each try to reach a broker, many times a second. Lines that differ only in
    their counts and durations are the same."""

    def __init__(self) -> None:
        super().__init__()
        self._seen: set[str] = set()
        self._forget_at = 0.0

    def filter(self, record: logging.LogRecord) -> bool:
        if record.levelno < logging.WARNING:
            return True
        if (now := time.monotonic()) > self._forget_at:
            self._seen, self._forget_at = set(), now + _QUIET_SECONDS
        line = re.sub(r"\(after .*", "", record.getMessage())
        is_new = line not in self._seen
        self._seen.add(line)
        return is_new


log = logging.getLogger("shoal.load.kafka")
log.addFilter(_WithoutRepeats())


def library() -> Any:
    try:
        import confluent_kafka
    except ImportError:
        raise BadRequest("reading from Kafka needs: pip install 'shoal[kafka]'") from None
    return confluent_kafka


@contextmanager
def reporting(kind: type[BadRequest | Unavailable]) -> Iterator[None]:
    kafka = library()
    try:
        yield
    except kafka.KafkaException as error:
        raise kind(f"Kafka: {error.args[0].str()}") from None


def configuration(brokers: str, group: str, settings: Mapping[str, str]) -> dict[str, Any]:
    for name in _OURS.keys() & settings.keys():
        raise BadRequest(f"the Kafka setting [{name}] cannot be given: {_OURS[name]}")
    own = {"bootstrap.servers": brokers, "group.id": group, "logger": log}
    return {
        **_DEFAULTS,
        **settings,
        **own,
        "enable.auto.commit": False,
        "enable.partition.eof": True,
    }


def check_settings(settings: Mapping[str, str]) -> None:
    """Refuses wrong settings, without a connection to any broker."""
    with reporting(BadRequest):
        library().Consumer(configuration("", "shoal", settings) | {"log_level": 0}).close()


def committed(consumer: Any, partitions: list[Any]) -> list[Any]:
    """Those of the partitions that have an offset in the consumer's group, with that offset."""
    answers = _checked(consumer.committed(partitions, REQUEST_SECONDS))
    return [answer for answer in answers if answer.offset >= 0]


def ends(consumer: Any, partitions: list[Any], seconds: float) -> list[Any]:
    """The partitions, each with the offset at which its leader says that it ends."""
    kafka = library()
    asked = [kafka.TopicPartition(p.topic, p.partition, kafka.OFFSET_END) for p in partitions]
    return _checked(consumer.offsets_for_times(asked, seconds))


def inherit_offsets(
    consumer: Any, config: Mapping[str, Any], topics: Sequence[str], former: str
) -> None:
    """Starts a group that has no offsets where the first release left the group `former`. That
    release committed no metadata, and this one always does."""
    kafka = library()
    partitions = [
        kafka.TopicPartition(name, number)
        for name, topic in consumer.list_topics(timeout=REQUEST_SECONDS).topics.items()
        if any(re.match(given, name) if given[:1] == "^" else given == name for given in topics)
        for number in topic.partitions
    ]
    if not partitions or committed(consumer, partitions):
        return
    try:
        with closing(kafka.Consumer({**config, "group.id": former})) as old:
            found = [place for place in committed(old, partitions) if not place.metadata]
        if found:
            consumer.commit(offsets=found, asynchronous=False)
            log.info(f"The group {config['group.id']} begins where {former} stopped.")
    except kafka.KafkaException as error:
        # These credentials never used that group, or another member has started this one.
        if error.args[0].name() not in ("GROUP_AUTHORIZATION_FAILED", "UNKNOWN_MEMBER_ID"):
            raise


def _checked(answers: list[Any]) -> list[Any]:
    for answer in answers:
        if answer.error:
            raise library().KafkaException(answer.error)
    return answers
