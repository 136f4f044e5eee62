"""Random operations on an index, beside the same operations on a dict."""

import shutil
import tempfile

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule

import shoal

IDS = list("abcdef")
ids = st.sampled_from(IDS)
documents = st.dictionaries(st.sampled_from("xyz"), st.integers(0, 2), max_size=2)


class IndexAndDict(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = tempfile.mkdtemp()
        self.db = shoal.open(self.folder)
        self.model = {}

    @property
    def index(self):
        return self.db["things"]

    @initialize(shards=st.sampled_from([1, 3]), durability=st.sampled_from(["request", "async"]))
    def create(self, shards, durability):
        chosen = {"number_of_shards": shards, "translog.durability": durability}
        self.db.create_index("things", settings=chosen)

    @rule(id=ids, document=documents)
    def put(self, id, document):
        expected = "updated" if id in self.model else "created"
        assert self.index.put(document, id).result == expected
        self.model[id] = document

    @rule(id=ids, document=documents)
    def create_only(self, id, document):
        if id in self.model:
            with pytest.raises(shoal.Conflict):
                self.index.put(document, id, op_type="create")
        else:
            self.index.put(document, id, op_type="create")
            self.model[id] = document

    @rule(id=ids, document=documents)
    def update(self, id, document):
        before = self.model.get(id)
        self.model[id] = (before or {}) | document
        expected = (
            "created" if before is None else "noop" if before == self.model[id] else "updated"
        )
        assert self.index.update(id, document, doc_as_upsert=True).result == expected

    @rule(id=ids)
    def delete(self, id):
        expected = "not_found" if self.model.pop(id, None) is None else "deleted"
        assert self.index.delete(id).result == expected

    @rule(batch=st.lists(st.tuples(ids, documents), max_size=8))
    def bulk(self, batch):
        rows = [document | {"id": id} for id, document in batch]
        assert self.index.bulk(rows, id_field="id").loaded == len(rows)
        self.model |= {row["id"]: row for row in rows}

    @rule(value=st.integers(0, 2))
    def search(self, value):
        self.index.refresh()
        everything = self.index.search({"match_all": {}}, size=100).hits
        assert sorted((hit.id, hit.source) for hit in everything) == sorted(self.model.items())
        matching = sum(document.get("x") == value for document in self.model.values())
        assert self.index.count({"term": {"x": value}}) == matching

    @rule()
    def flush(self):
        self.index.flush()

    @rule()
    def merge(self):
        self.index.force_merge(max_num_segments=1)

    @rule()
    def reopen(self):
        self.db.close()
        self.db = shoal.open(self.folder)

    @invariant()
    def gets_agree(self):
        assert {id: got.source for id in IDS if (got := self.index.get(id))} == self.model

    def teardown(self):
        self.db.close()
        shutil.rmtree(self.folder)


TestIndexAndDict = IndexAndDict.TestCase
TestIndexAndDict.settings = settings(max_examples=20, stateful_step_count=30)
