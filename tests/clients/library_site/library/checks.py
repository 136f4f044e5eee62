from datetime import date
from io import StringIO

from django.core.management import call_command
from django.test import TestCase

from .documents import BookDocument
from .models import Author, Book


def search_index(*options):
    call_command("search_index", "-f", *options, stdout=StringIO())


def titles(**match):
    found = BookDocument.search().query("match", **match).sort("published")
    return [book.title for book in found.to_queryset()]


class Searching(TestCase):
    def setUp(self):
        search_index("--create")
        self.author = Author.objects.create(name="Frank Herbert")
        for title, year in [("Dune Messiah", 1969), ("Dune", 1965), ("The Green Brain", 1966)]:
            Book.objects.create(title=title, published=date(year, 1, 1), author=self.author)

    def tearDown(self):
        search_index("--delete")

    def test_saves_and_deletes_reach_the_index(self):
        self.assertEqual(titles(title="dune"), ["Dune", "Dune Messiah"])
        Book.objects.get(title="Dune").delete()
        self.author.name = "F. P. Herbert"
        self.author.save()
        self.assertEqual(titles(author__name="p"), ["The Green Brain", "Dune Messiah"])

    def test_rebuilding(self):
        Book.objects.update(title="Untitled")
        search_index("--rebuild", "--refresh")
        self.assertEqual(len(titles(title="untitled")), 3)

    def test_rebuilding_behind_an_alias(self):
        for _ in range(2):
            search_index("--rebuild", "--use-alias", "--refresh")
        self.assertEqual(BookDocument.search().count(), 3)
        search_index("--delete", "--use-alias")
