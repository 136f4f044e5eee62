import pytest

import shoal

PROPERTIES = {
    "title": {"type": "text", "fields": {"raw": {"type": "keyword", "ignore_above": 12}}},
    "blurb": {"type": "text"},
    "author": {"properties": {"name": {"type": "keyword"}}},
    "writer": {"type": "alias", "path": "author.name"},
    "pages": {"type": "short"},
    "price": {"type": "float"},
    "date": {"type": "date"},
    "@seen": {"type": "date", "format": "yyyy/MM/dd"},
    "new": {"type": "boolean"},
    "host": {"type": "ip"},
    "tags": {"type": "keyword"},
    "reviews": {"type": "nested", "properties": {"stars": {"type": "byte"}}},
}
BOOKS = [
    {
        "title": "Dune",
        "blurb": "A desert planet",
        "author": {"name": "Herbert"},
        "pages": 412,
        "price": 9.99,
        "date": "1965-08-01T20:30:00Z",
        "@seen": "2024/03/10",
        "new": False,
        "host": "10.0.0.1",
        "tags": ["sand", "classic"],
    },
    {
        "title": "Children of Dune",
        "blurb": "The desert, the desert",
        "author": {"name": "Herbert"},
        "pages": 444,
        "price": 1.1,
        "date": "1976-04-21T00:00:00Z",
        "new": True,
    },
    {"title": "Solaris", "blurb": "An ocean planet", "author": {"name": "Lem"}, "pages": 204},
    {"title": "=1+1", "blurb": 'Tab\there, "quoted"\nand broken'},
]


def fill(db):
    books = db.create_index("books", mappings={"properties": PROPERTIES}, aliases={"library": {}})
    for id, book in enumerate(BOOKS, 1):
        books.put(book, id=str(id))
    books.refresh()
    return db


@pytest.fixture(scope="module")
def books():
    """A database that tests only read."""
    with shoal.open() as db:
        yield fill(db)


@pytest.fixture
def served_books(shoal_server):
    with shoal.connect(shoal_server) as db:
        fill(db)
    return shoal_server
