"""The official client, version 9, with its helpers and its `dsl`."""

from datetime import datetime

import elasticsearch
import pytest
from elasticsearch import dsl, helpers


@pytest.fixture(params=[False, True], ids=["plain", "gzip"])
def es(request, shoal_server):
    with elasticsearch.Elasticsearch(shoal_server, http_compress=request.param) as client:
        yield client


def books(count):
    for n in range(count):
        yield {"_index": "books", "_id": n, "title": f"volume {n}", "n": n, "odd": bool(n % 2)}


def test_documents(es):
    assert es.ping()
    assert es.info()["version"]["number"].startswith("8.")
    created = es.index(index="books", id="a/1", document={"title": "Dune"})
    es.update(index="books", id="a/1", doc={"year": 1965})
    with pytest.raises(elasticsearch.ConflictError) as conflict:
        es.index(
            index="books", id="a/1", document={}, if_seq_no=created["_seq_no"], if_primary_term=1
        )
    assert conflict.value.error == "version_conflict_engine_exception"
    assert es.get_source(index="books", id="a/1").body == {"title": "Dune", "year": 1965}
    assert [doc["found"] for doc in es.mget(index="books", ids=["a/1", "2"])["docs"]] == [
        True,
        False,
    ]
    es.delete(index="books", id="a/1")
    assert not es.exists(index="books", id="a/1")
    with pytest.raises(elasticsearch.NotFoundError):
        es.get(index="books", id="a/1")


def test_helpers(es):
    assert helpers.bulk(es, books(120), chunk_size=50) == (120, [])
    assert all(ok for ok, _ in helpers.parallel_bulk(es, books(250), chunk_size=40))
    with pytest.raises(helpers.BulkIndexError) as refused:
        helpers.bulk(es, [{"_index": "books", "n": "many"}], refresh=True)
    assert refused.value.errors[0]["index"]["status"] == 400
    es.indices.refresh(index="books")
    assert sorted(hit["_source"]["n"] for hit in helpers.scan(es, index="books", size=60)) == [
        *range(250)
    ]
    assert helpers.reindex(es, "books", "odd", query={"query": {"term": {"odd": True}}}) == (125, 0)


def test_searching(es):
    helpers.bulk(es, books(30), refresh=True)
    found = es.search(index="books", query={"match": {"title": "7"}}, filter_path="hits.hits._id")
    assert found.body == {"hits": {"hits": [{"_id": "7"}]}}
    assert es.count(index="books", q="n:<10")["count"] == 10
    searches = [{"index": "books"}, {"size": 0}, {"index": "none"}, {}]
    assert [r["status"] for r in es.msearch(searches=searches)["responses"]] == [200, 404]
    assert es.explain(index="books", id="7", query={"term": {"n": 7}})["matched"]
    assert es.indices.validate_query(index="books", q="n:7")["valid"]
    assert list(es.field_caps(index="books", fields=["n"])["fields"]["n"]) == ["long"]
    assert es.indices.analyze(text="Two Words")["tokens"][1]["token"] == "words"
    pit = es.open_point_in_time(index="books", keep_alive="1m")["id"]
    page = es.search(pit={"id": pit}, sort=[{"n": "desc"}], size=1)["hits"]["hits"]
    page = es.search(pit={"id": pit}, sort=[{"n": "desc"}], size=1, search_after=page[0]["sort"])
    assert page["hits"]["hits"][0]["_id"] == "28"
    assert es.close_point_in_time(id=pit)["succeeded"]


def test_administration(es):
    es.ingest.put_pipeline(id="loud", processors=[{"uppercase": {"field": "text"}}])
    template = {"settings": {"default_pipeline": "loud"}}
    es.indices.put_index_template(name="logs", index_patterns=["logs-*"], template=template)
    es.indices.create(index="logs-000001", aliases={"logs": {"is_write_index": True}})
    es.index(index="logs", document={"text": "one"}, refresh="wait_for")
    assert (
        es.indices.rollover(alias="logs", conditions={"max_docs": 1})["new_index"] == "logs-000002"
    )
    assert es.indices.exists_alias(name="logs")
    assert es.cluster.health(wait_for_status="yellow")["number_of_nodes"] == 1
    assert [row["docs.count"] for row in es.cat.indices(format="json", s="index")] == ["1", "0"]
    assert es.cat.aliases(h="alias").body == "logs\nlogs\n"

    task = es.reindex(
        source={"index": "logs"}, dest={"index": "copy"}, refresh=True, wait_for_completion=False
    )
    with pytest.warns(elasticsearch.exceptions.GeneralAvailabilityWarning):
        assert es.tasks.get(task_id=task["task"], wait_for_completion=True)["completed"]
    assert es.delete_by_query(index="copy", query={"term": {"text.keyword": "ONE"}})["deleted"] == 1


def test_an_index_may_be_named_metrics(es):
    es.indices.create(index="metrics")
    assert list(es.indices.get(index="metrics")) == ["metrics"]


def test_sniffing(shoal_server):
    with elasticsearch.Elasticsearch(shoal_server, sniff_on_start=True) as es:
        assert es.ping()


def test_dsl(es):
    class Comment(dsl.InnerDoc):
        author = dsl.Keyword()

    class Article(dsl.Document):
        title = dsl.Text(analyzer="snowball", fields={"raw": dsl.Keyword()})
        tags = dsl.Keyword(multi=True)
        published = dsl.Date()
        comments = dsl.Nested(Comment)

        class Index:
            name = "blog"
            using = es
            settings = {"number_of_shards": 2}  # noqa: RUF012

    Article.init()
    for n, title in enumerate(["Running fish", "Fish that run", "Sand"]):
        when = datetime(2024, 1, n + 1)
        comments = [Comment(author=f"a{n}")]
        Article(meta={"id": n}, title=title, tags=["sea"], published=when, comments=comments).save()
    Article.init()
    Article.get(2).update(tags=["desert"], refresh=True)
    Article._index.refresh()

    search = Article.search().query("match", title="runs").sort("-published").highlight("title")
    assert [hit.meta.highlight.title[0] for hit in search] == [
        "Fish that <em>run</em>",
        "<em>Running</em> fish",
    ]
    nested = Article.search().filter(
        "nested", path="comments", query=dsl.Q("term", comments__author="a2")
    )
    assert [hit.published for hit in nested] == [datetime(2024, 1, 3)]
    assert len(list(Article.search().iterate())) == len(list(Article.search().scan())) == 3

    counting = Article.search().extra(size=0).params(typed_keys=False)
    counting.aggs.bucket("tags", "terms", field="tags")
    buckets = counting.execute().aggregations.tags.buckets
    assert [(bucket.key, bucket.doc_count) for bucket in buckets] == [("sea", 2), ("desert", 1)]
    assert Article.search().filter("term", tags="sea").delete().deleted == 2
