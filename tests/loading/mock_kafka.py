"""The cluster that is built into librdkafka, which listens on loopback."""

import ctypes
import json

from confluent_kafka import Consumer, Producer, TopicPartition, cimpl

PARTITIONS = 4
BROKERS = 3
# A rebalance is held open for about as long as a session lasts.
QUICK = ["-X", "session.timeout.ms=3000", "-X", "heartbeat.interval.ms=200", "--batch-seconds", 0.1]

# The Python package can start such a cluster, but has no call to take a broker down.
_library = ctypes.CDLL(cimpl.__file__)


def _call(name, *arguments, returns=ctypes.c_void_p):
    function = getattr(_library, f"rd_kafka_{name}")
    function.restype = returns
    result = function(*arguments)
    return ctypes.c_void_p(result) if returns is ctypes.c_void_p else result


class Kafka:
    def __init__(self):
        config, error = _call("conf_new"), (ctypes.create_string_buffer(512), ctypes.c_size_t(512))
        _call("conf_set", config, b"test.mock.num.brokers", b"%d" % BROKERS, *error)
        _call("conf_set", config, b"log_level", b"0", *error)
        self._host = _call("new", 0, config, *error)
        self._cluster = _call("handle_mock_cluster", self._host)
        _call("mock_topic_create", self._cluster, b"events", PARTITIONS, BROKERS)
        _call("mock_group_initial_rebalance_delay_ms", self._cluster, 100)
        self.lead_from(1)
        addresses = _call("mock_cluster_bootstraps", self._cluster, returns=ctypes.c_char_p)
        self.brokers = addresses.decode()
        self.ungrouped = ["--brokers", self.brokers, "--topic", "events", *QUICK]
        self.options = [*self.ungrouped, "--group", "g"]
        self._producer = Producer({"bootstrap.servers": self.brokers, "log_level": 0})

    def lead_from(self, broker):
        """Makes one broker the leader of every partition, and the group's coordinator."""
        _call("mock_coordinator_set", self._cluster, b"group", b"g", broker)
        for partition in range(PARTITIONS):
            _call("mock_partition_set_leader", self._cluster, b"events", partition, broker)

    def take_down(self, broker):
        _call("mock_broker_set_down", self._cluster, broker)

    def close(self):
        del self._producer
        _call("destroy", self._host)

    def send(self, value, partition, **key_and_timestamp):
        value = json.dumps(value) if isinstance(value, dict) else value
        self._producer.produce("events", value, partition=partition, **key_and_timestamp)
        self._producer.flush(60)

    def send_events(self, numbers):
        for n in numbers:
            event = {"n": n, "at": f"2025-0{1 + n % 2}-01"}
            self._producer.produce("events", json.dumps(event, indent=1), partition=n % PARTITIONS)
        self._producer.flush(60)

    def commit(self, group, partition, offset):
        """As a tool that resets offsets does, and the first release: with no metadata."""
        consumer = Consumer({"bootstrap.servers": self.brokers, "group.id": group})
        consumer.commit(offsets=[TopicPartition("events", partition, offset)], asynchronous=False)
        consumer.close()

    def committed(self):
        consumer = Consumer({"bootstrap.servers": self.brokers, "group.id": "g"})
        offsets = consumer.committed([TopicPartition("events", n) for n in range(PARTITIONS)], 60)
        consumer.close()
        return sum(max(committed.offset, 0) for committed in offsets)
