"""Elasticsearch's SQL, compiled to searches.

| Step | Modules |
| --- | --- |
| Text to a syntax tree | `dialect`, `statements` |
| To typed `terms`, against a `schema` | `select`, `binder`, `functions`, `dates` |
| Terms to the JSON of a search | `filters`, `lowering`, `metrics` |
| Searches to rows | `rows`, `groups`, `catalog`: each is a `plan` |
| Computing, sorting and showing a search's columns | `tables` |
| Requests | `request`, `execution`, `cursors`, `formats` |

Only `request` and `formats` can be imported without importing sqlglot, which takes a while.
"""
