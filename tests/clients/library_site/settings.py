import os

INSTALLED_APPS = ["django_elasticsearch_dsl", "library"]
DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}}
DEFAULT_AUTO_FIELD = "django.db.models.AutoField"
ELASTICSEARCH_DSL = {"default": {"hosts": os.environ["SEARCH_URL"]}}
