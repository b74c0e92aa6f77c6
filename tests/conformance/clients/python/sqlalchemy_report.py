"""Prints what SQLAlchemy and Alembic make of sql/schema.sql, to be compared between servers."""

from datetime import date
from typing import Any

import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.operations import Operations
from sqlalchemy.dialects import postgresql as pg
from sqlalchemy.schema import CreateIndex, CreateTable


def reflect(c: sa.Connection) -> None:
    inspector: Any = sa.inspect(c)
    print(inspector.get_schema_names(), inspector.get_enums("*"))
    for schema in None, "shop", "Odd Schema":
        for listing in "table_names", "view_names", "materialized_view_names", "sequence_names", "foreign_table_names":
            print(listing, sorted(getattr(inspector, "get_" + listing)(schema)))
        for view in sorted(inspector.get_view_names(schema)):
            print(inspector.get_view_definition(view, schema), inspector.get_columns(view, schema))
        for part in "columns", "pk_constraint", "foreign_keys", "indexes", "unique_constraints", "check_constraints", "table_comment":
            for table, found in sorted(getattr(inspector, "get_multi_" + part)(schema).items()):
                print(part, table, found)
    print(inspector.has_index("orders", "orders_open", "shop"), inspector.has_sequence("plain"), inspector.has_type("mood"), inspector.has_schema("no"))
    metadata = sa.MetaData()
    metadata.reflect(c, schema="shop")
    for reflected in metadata.sorted_tables:
        print(CreateTable(reflected).compile(c), sorted(str(CreateIndex(index).compile(c)) for index in reflected.indexes))


def migrate(c: sa.Connection) -> sa.Table:
    context = MigrationContext.configure(c, opts={"compare_type": True, "compare_server_default": True, "include_name": lambda name, kind, _: kind != "table" or name == "items"})
    op = Operations(context)
    op.create_table("things", sa.Column("id", sa.Integer, sa.Identity(start=5), primary_key=True), sa.Column("size", sa.String(5)), comment="old")
    op.bulk_insert(sa.table("things", sa.column("size")), [{"size": "small"}, {"size": "large"}])
    size = pg.ENUM("small", "large", name="size")
    size.create(c)
    op.alter_column("things", "size", type_=size, postgresql_using="size::size", nullable=False, server_default="small", comment="how big")
    op.rename_table("things", "items")
    op.drop_table_comment("items")
    op.add_column("items", sa.Column("doc", pg.JSONB, server_default=sa.text("'{\"a\": [1, 2]}'")))
    op.add_column("items", sa.Column("tags", pg.ARRAY(sa.Text), server_default="{x,y}"))
    op.add_column("items", sa.Column("born", sa.Date))
    op.add_column("items", sa.Column("twice", sa.Integer, sa.Computed("id * 2", persisted=True)))
    op.create_index("by_doc", "items", ["size", "id"], postgresql_where=sa.text("id > 1"))
    op.create_index("by_born", "items", ["born"], if_not_exists=True)
    op.create_check_constraint("sane", "items", "id > 0", postgresql_not_valid=True)
    op.execute("ALTER TABLE items VALIDATE CONSTRAINT sane")
    metadata = sa.MetaData()
    items = sa.Table("items", metadata, autoload_with=c)
    print("drift", compare_metadata(context, metadata), sa.inspect(c).get_indexes("items"))
    return items


def query(c: sa.Connection, items: sa.Table) -> None:
    t, f = items.c, sa.func
    elements = f.jsonb_array_elements(t.doc["a"]).table_valued("value", with_ordinality="n").render_derived()
    given = sa.values(sa.column("n", sa.Integer), name="given").data([(5,), (9,)])
    statements: list[Any] = [
        pg.insert(items).values(id=5, born=date(2020, 1, 2)).on_conflict_do_update(constraint="things_pkey", set_={"born": sa.text("excluded.born")}).returning(items),
        sa.update(items).where(t.id == 6).values({t.tags[3]: "z", t.doc: t.doc.concat({"b": True})}).returning(t.tags, t.doc),
        sa.update(items).where(t.id == 6).values({t.doc["c"]: {"d": 1}}).returning(t.doc),
        sa.select(t.doc[("a", 1)].as_integer(), t.doc["b"].as_boolean(), t.doc.has_any(pg.array(["b"])), t.tags[1:2], sa.any_(t.tags) == "z").order_by(t.id),
        sa.select(t.id).where(t.doc.path_exists(sa.cast("$.a[*] ? (@ > 1)", pg.JSONPATH))).order_by(t.id),
        sa.select(t.id, elements).join(elements, sa.true()).order_by(t.id, "n"),
        sa.select(t.size, f.count(), f.grouping(t.size)).group_by(f.rollup(t.size)).order_by(t.size),
        sa.select(f.percentile_cont(0.5).within_group(t.id), f.rank(6).within_group(t.id), f.array_agg(pg.aggregate_order_by(t.size, t.size.desc()))),
        sa.select(given.c.n, t.twice).outerjoin(items, t.id == given.c.n).order_by(given.c.n).fetch(1, with_ties=True),
        sa.select(sa.cast(t.size, sa.Text).regexp_replace("[aeiou]", "_", flags="g"), f.to_char(t.born, "FMDay, DDth Mon YYYY"), t.id / 2, t.id // 2).order_by(t.id),
        sa.select(f.row_to_json(items.table_valued())).order_by(t.id),
    ]
    for statement in statements:
        try:
            with c.begin_nested():
                print(c.execute(statement).all())
        except sa.exc.DBAPIError as error:
            print(error.orig)


with sa.create_engine("postgresql+psycopg://").begin() as connection:
    reflect(connection)
    query(connection, migrate(connection))
