import enum
import unittest
from datetime import datetime
from decimal import Decimal
from typing import Any

import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.operations import Operations
from sqlalchemy import orm
from sqlalchemy.dialects import postgresql as pg

Base: Any = orm.declarative_base()


class State(enum.Enum):
    draft = 1
    printed = 2


class Author(Base):
    __tablename__ = "author"
    __table_args__ = {"comment": "writers"}
    id = sa.Column(sa.Integer, primary_key=True)
    name = sa.Column(sa.String(40), nullable=False, unique=True, comment="in full")
    born = sa.Column(sa.DateTime(timezone=True), server_default=sa.func.now())
    books = orm.relationship("Book", backref="author", order_by="Book.id")


class Book(Base):
    __tablename__ = "book"
    __table_args__ = (
        sa.CheckConstraint("price >= 0", name="no_gifts"),
        sa.UniqueConstraint("author_id", "title"),
        sa.Index("dear_books", "price", postgresql_where=sa.text("price > 100"), postgresql_include=["title"]),
    )
    id = sa.Column(sa.BigInteger, sa.Identity(start=10), primary_key=True)
    author_id: Any = sa.Column(sa.ForeignKey("author.id", ondelete="CASCADE", deferrable=True))
    title = sa.Column(sa.Text, index=True)
    price: Any = sa.Column(sa.Numeric(8, 2), server_default="1.00")
    gross: Any = sa.Column(sa.Numeric, sa.Computed("price * 1.2", persisted=True))
    state: Any = sa.Column(sa.Enum(State), default=State.draft)
    tags: Any = sa.Column(pg.ARRAY(sa.Text))
    extra = sa.Column(pg.JSONB)


class SQLAlchemy(unittest.TestCase):
    def setUp(self) -> None:
        self.engine = sa.create_engine("postgresql+psycopg2://", future=True)
        self.addCleanup(self.engine.dispose)
        Base.metadata.create_all(self.engine)
        self.addCleanup(Base.metadata.drop_all, self.engine)
        self.session = orm.Session(self.engine, future=True)
        self.addCleanup(self.session.close)
        books = [Book(title=t, price=p, tags=[t], extra={"pages": p * 10}) for t, p in [("a", 5), ("b", 7), ("c", 200)]]
        self.session.add_all([Author(name="Ann", books=books), Author(name="Bo")])
        self.session.commit()

    def rows(self, query: Any) -> list[tuple[Any, ...]]:
        return [tuple(row) for row in self.session.execute(query)]

    def test_reflection(self) -> None:
        with self.engine.begin() as conn:
            self.assertEqual(compare_metadata(MigrationContext.configure(conn, opts={"compare_type": True}), Base.metadata), [])
        found: Any = sa.inspect(self.engine)
        self.assertEqual(sorted(found.get_table_names()), ["author", "book"])
        columns = {c["name"]: c for c in found.get_columns("book")}
        self.assertEqual(
            [c["type"].compile(self.engine.dialect) for c in columns.values()],
            ["BIGINT", "INTEGER", "TEXT", "NUMERIC(8, 2)", "NUMERIC", "state", "TEXT[]", "JSONB"],
        )
        self.assertEqual(columns["id"]["identity"]["start"], 10)
        self.assertEqual(columns["gross"]["computed"]["sqltext"], "(price * 1.2)")
        self.assertEqual([c["default"] for c in found.get_columns("author")], ["nextval('author_id_seq'::regclass)", None, "now()"])
        (key,) = found.get_foreign_keys("book")
        self.assertEqual((key["name"], key["options"]), ("book_author_id_fkey", {"ondelete": "CASCADE", "deferrable": True}))
        self.assertEqual([c["sqltext"] for c in found.get_check_constraints("book")], ["price >= 0::numeric"] if sa.__version__ >= "2" else ["price >= (0)::numeric"])
        self.assertEqual([i["name"] for i in found.get_indexes("book")], ["book_author_id_title_key", "dear_books", "ix_book_title"])
        self.assertEqual(found.get_table_comment("author"), {"text": "writers"})
        self.assertEqual([e["labels"] for e in found.get_enums()], [["draft", "printed"]])
        self.assertEqual(sorted(found.get_sequence_names()), ["author_id_seq", "book_id_seq"])
        self.assertEqual((found.get_view_names(), found.has_table("absent")), ([], False))

    def test_migration(self) -> None:
        with self.engine.begin() as conn:
            op = Operations(MigrationContext.configure(conn))
            op.add_column("author", sa.Column("rank", sa.String(3), server_default="7", nullable=False))
            op.alter_column("author", "rank", server_default=None)
            op.alter_column("author", "rank", type_=sa.Integer, postgresql_using="rank::integer", new_column_name="level")
            op.create_check_constraint("ranked", "author", "level > 0")
            op.drop_constraint("author_name_key", "author")
            op.create_index("by_name", "author", [sa.text("lower(name)")], unique=True)
        author = sa.Table("author", sa.MetaData(), autoload_with=self.engine)
        self.assertEqual(self.rows(sa.select(sa.func.sum(author.c.level))), [(14,)])

    def test_queries(self) -> None:
        counted = sa.select(Author, sa.func.count(Book.id)).outerjoin(Book).group_by(Author.id).order_by(Author.name)
        self.assertEqual([(a.name, n) for a, n in self.rows(counted)], [("Ann", 3), ("Bo", 0)])
        for loader in orm.joinedload, orm.selectinload, orm.subqueryload:
            self.session.expunge_all()
            ann = self.session.query(Author).options(loader(Author.books)).order_by(Author.id).first()
            assert ann
            self.assertIsInstance(ann.born, datetime)
            self.assertEqual([(b.id, b.gross, b.state) for b in ann.books][1], (11, Decimal("8.4"), State.draft))
        self.assertEqual(
            self.rows(sa.select(Book.tags + ["z"], Book.extra["pages"].astext).where(Book.tags.contains(["b"]), Book.extra.has_key("pages"))),
            [(["b", "z"], "70")],
        )
        running = sa.func.sum(Book.price).over(order_by=Book.title)
        self.assertEqual(self.rows(sa.select(running).where(Book.author.has(Author.name.ilike("a%")))), [(5,), (12,), (212,)])
        upsert = pg.insert(Author).values(name="Bo")
        self.assertEqual(self.rows(upsert.on_conflict_do_update(constraint="author_name_key", set_={"name": upsert.excluded.name + "b"}).returning(Author.name)), [("Bob",)])
        with self.assertRaises(sa.exc.IntegrityError) as caught, self.session.begin_nested():
            self.session.add(Book(price=-1))
        self.assertEqual(getattr(caught.exception.orig, "pgcode"), "23514")

    def test_job_queue(self) -> None:
        job: Any = sa.select(Book.title).join(Author).order_by(Book.title).limit(1)
        with self.engine.begin() as first, self.engine.begin() as second:
            self.assertEqual([c.scalar(job.with_for_update(of=Book, skip_locked=True)) for c in (first, second)], ["a", "b"])
            with self.assertRaises(sa.exc.OperationalError) as caught:
                second.scalar(job.with_for_update(nowait=True))
            self.assertEqual(getattr(caught.exception.orig, "pgcode"), "55P03")
