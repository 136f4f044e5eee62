from django_elasticsearch_dsl import Document, fields
from django_elasticsearch_dsl.registries import registry

from .models import Author, Book


@registry.register_document
class BookDocument(Document):
    author = fields.ObjectField(properties={"name": fields.TextField()})

    class Index:
        name = "books"

    class Django:
        model = Book
        fields = ("title", "published")
        related_models = (Author,)

    def get_instances_from_related(self, author):
        return author.books.all()
