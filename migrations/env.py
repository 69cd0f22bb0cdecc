"""Alembic's entry point. `rldeck.store.migrate` hands it a connection inside a transaction."""

from typing import Literal

from alembic import context

from rldeck.store.tables import Base, UtcTime


def render_item(kind: str, item: object, _context: object) -> str | Literal[False]:
    """Keeps revisions free of the product's own column types, which may change."""
    return "sa.DateTime()" if kind == "type" and isinstance(item, UtcTime) else False


context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=Base.metadata,
    render_as_batch=True,
    render_item=render_item,
)
with context.begin_transaction():
    context.run_migrations()
