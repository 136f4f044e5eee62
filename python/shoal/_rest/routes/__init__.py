"""The routes, by subject. Each module adds its own to the table as it is imported."""

from shoal._rest.routes import (  # noqa: F401
    aliases,
    by_query,
    cat,
    cat_nodes,
    cluster,
    documents,
    folder,
    indices,
    ingest,
    metrics,
    search,
    search_templates,
    sql,
    templates,
    unsupported,
)
