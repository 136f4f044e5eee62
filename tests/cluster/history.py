"""Writes to a cluster, what it answered to each, and a check of its contents against that.

A `request` is `Database.request` of one node. Every write carries a token of its own.
"""

import itertools
import json
from collections import Counter, defaultdict

import shoal

COUNTERS = ("counter-0", "counter-1")
ACKNOWLEDGED, UNKNOWN, REFUSED = "acknowledged", "unknown", "refused"


def verdict(error_type):
    """Any error but these promises that nothing was written. The last is that of a bug."""
    unknown = ("outcome_unknown_exception", "node_not_connected_exception", "exception")
    return UNKNOWN if error_type in unknown else REFUSED


class History:
    """Safe across threads, since a key has one writer and a token is recorded once."""

    def __init__(self, index):
        self.index = index
        self.allowed = {}
        """For each key, the tokens that it may hold, with `None` for no document."""
        self.appended = {}
        """The verdict on each document with an automatic id."""
        self.increments = {}
        self.verdicts = []
        self._tokens = itertools.count(1)

    @property
    def counts(self):
        return Counter(self.verdicts)

    def create(self, request, settings):
        settings = settings | {"max_result_window": 1_000_000}
        request("PUT", f"/{self.index}", {"settings": settings})
        for counter in COUNTERS:
            request("PUT", f"/{self.index}/_doc/{counter}", {"tokens": []})

    def step(self, request, random, owned, timeout="1m"):
        """One request. `owned` lists the keys that belong to the caller."""
        choice = random.random()
        if choice < 0.3:
            self._increment(request, random.choice(COUNTERS), timeout)
            return
        writes = [
            self._plan(random, owned) for _ in range(1 if choice < 0.7 else random.randint(2, 8))
        ]
        send = self._send_one if len(writes) == 1 else self._send_bulk
        try:
            verdicts = send(request, writes, timeout)
        except shoal.Error as error:
            verdicts = [verdict(error.type)] * len(writes)
        for (op, key, token, _), outcome in zip(writes, verdicts, strict=True):
            self.verdicts.append(outcome)
            if key is None:
                self.appended[token] = outcome
                continue
            value = None if op == "delete" else token
            if outcome == ACKNOWLEDGED:
                self.allowed[key] = {value}
            elif outcome == UNKNOWN:
                # It may take effect at any later time, so the key is not written again.
                self.allowed[key].add(value)
                continue
            owned.append(key)

    def write_everywhere(self, request):
        """A bulk with items for each of a few shards, and reads of them, all of which must work."""
        tokens = [next(self._tokens) for _ in range(12)]
        writes = [("index", f"key-{token}", token, {"token": token}) for token in tokens]
        verdicts = self._send_bulk(request, writes, "1m")
        assert {*verdicts} == {ACKNOWLEDGED}, f"writes did not resume: {verdicts}"
        for _, key, token, _ in writes:
            self.allowed[key] = {token}
        for _, key, _, source in writes[:3]:
            path = f"/{self.index}/_doc/{key}"
            # A node may still read from a replica that was dropped for this very write.
            assert request("GET", path).get("_source") in (source, None)
            assert request("GET", f"{path}?preference=_primary_first")["_source"] == source

    def check(self, nodes):
        """`nodes` gives the `request` of each node by name. All copies must have started."""
        documents = self._read_every_copy(nodes)
        for key, allowed in self.allowed.items():
            found = documents.pop(key, {"token": None})["token"]
            fault = "an acknowledged delete is back" if allowed == {None} else "a write is lost"
            assert found in allowed, f"{fault}: [{key}] holds {found}, not one of {allowed}"
        counted = Counter(
            token for counter in COUNTERS for token in documents.pop(counter)["tokens"]
        )
        _check_counts("increment", counted, self.increments)
        _check_counts(
            "automatic id",
            Counter(document["token"] for document in documents.values()),
            self.appended,
        )

    def _plan(self, random, owned):
        token = next(self._tokens)
        # New fields keep coming, and clients disagree about their types.
        source = {"token": token}
        if random.random() < 0.1:
            source[f"field-{token // 50 % 200}"] = random.choice([1, "text", {"inner": 1}])
        if random.random() < 0.2:
            return random.choice(["index", "create"]), None, token, source
        if not owned or random.random() < 0.5:
            self.allowed[key := f"key-{token}"] = {None}
            return random.choice(["index", "create"]), key, token, source
        op, key = (
            random.choice(["index", "update", "delete"]),
            owned.pop(random.choice([-1, random.randrange(len(owned))])),
        )
        return op, key, token, {"doc": source, "doc_as_upsert": True} if op == "update" else source

    def _send_one(self, request, writes, timeout):
        [(op, key, token, body)], params = writes, {"timeout": timeout}
        if key is None:
            # Automatic ids are not from the seed, so they must not choose the shard.
            request(
                "POST",
                f"/{self.index}/_doc",
                body,
                params=params | {"routing": token, "op_type": op},
            )
        elif op == "delete":
            try:
                request("DELETE", f"/{self.index}/_doc/{key}", params=params)
            except shoal.NotFound as error:
                if error.type == "index_not_found_exception":
                    raise
        else:
            endpoint = "doc" if op == "index" else op
            request("POST", f"/{self.index}/_{endpoint}/{key}", body, params=params)
        return [ACKNOWLEDGED]

    def _send_bulk(self, request, writes, timeout):
        lines = []
        for op, key, token, body in writes:
            lines.append({op: {"_id": key} if key else {"routing": token}})
            lines += [body] * (op != "delete")
        body = "".join(json.dumps(line) + "\n" for line in lines).encode()
        answer = request("POST", f"/{self.index}/_bulk", body, params={"timeout": timeout})
        errors = [next(iter(item.values())).get("error") for item in answer["items"]]
        return [verdict(error["type"]) if error else ACKNOWLEDGED for error in errors]

    def _increment(self, request, counter, timeout):
        path, token = f"/{self.index}/_doc/{counter}", next(self._tokens)
        try:
            seen = request("GET", path)
        except shoal.Error:
            return
        params = {"if_seq_no": seen["_seq_no"], "if_primary_term": seen["_primary_term"]}
        try:
            body = {"tokens": [*seen["_source"]["tokens"], token]}
            request("PUT", path, body, params=params | {"timeout": timeout})
            self.increments[token] = ACKNOWLEDGED
        except shoal.Error as error:
            self.increments[token] = verdict(error.type)
        self.verdicts.append(self.increments[token])

    def _read_every_copy(self, nodes):
        request = next(iter(nodes.values()))
        assert not request("POST", f"/{self.index}/_refresh")["_shards"]["failed"]
        copies = defaultdict(dict)
        for row in request("GET", f"/_cat/shards/{self.index}", params={"format": "json"}):
            assert row["state"] == "STARTED", row
            body = {"size": 1_000_000, "version": True, "seq_no_primary_term": True}
            params = {"preference": f"_shards:{row['shard']}|_only_local"}
            found = nodes[row["node"]]("POST", f"/{self.index}/_search", body, params=params)
            assert not found["_shards"]["failed"]
            hits = sorted(found["hits"]["hits"], key=lambda hit: hit["_id"])
            copies[row["shard"]][row["node"]] = hits
        documents = {}
        for number, by_node in copies.items():
            first, *others = by_node.values()
            for other in others:
                odd = (
                    [token for token in first + other if token not in first or token not in other]
                    if other != first
                    else []
                )
                assert other == first, f"the copies of shard {number} differ in {odd[:2]}"
            documents |= {hit["_id"]: hit["_source"] for hit in first}
        return documents


def _check_counts(what, found, verdicts):
    allowed = {ACKNOWLEDGED: (1,), UNKNOWN: (0, 1), REFUSED: (0,)}
    for token in {*found, *verdicts}:
        outcome = verdicts[token]
        assert found[token] in allowed[outcome], (
            f"{what} {token} was {outcome}, and is there {found[token]} times"
        )
