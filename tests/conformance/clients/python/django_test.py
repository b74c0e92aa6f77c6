import io
import os
import unittest
from datetime import datetime, timedelta, timezone
from decimal import Decimal
from zoneinfo import ZoneInfo

import django
from django.conf import settings
from django.core.management import call_command
from django.db import IntegrityError, connection, migrations, models, transaction
from django.db.migrations.state import ProjectState
from django.db.models import Avg, Count, Exists, F, OuterRef, Q, Subquery, Sum, Window, functions

settings.configure(
    DATABASES={"default": {"ENGINE": "django.db.backends.postgresql", "NAME": os.environ["PGDATABASE"]}},
    INSTALLED_APPS=[f"django.contrib.{app}" for app in ("contenttypes", "auth", "sessions", "sites", "flatpages", "postgres")] + ["library"],
    DEFAULT_AUTO_FIELD="django.db.models.BigAutoField",
    USE_TZ=True,
    TIME_ZONE="Europe/Rome",
)
django.setup()

from library.models import Author, Book, Shelf  # noqa: E402 (models need the settings)


def command(*args: str, **options: object) -> str:
    out = io.StringIO()
    call_command(*args, stdout=out, **options)
    return out.getvalue()


def setUpModule() -> None:
    command("migrate", run_syncdb=True)


class Django(unittest.TestCase):
    def setUp(self) -> None:
        command("flush", interactive=False)
        self.ann, self.bo = Author.objects.bulk_create([Author(name="Ann"), Author(name="Bo")])
        for i, title in enumerate(["Alpha", "beta", "Gamma"], 1):
            printed = datetime(2020 + i, 12, 31, 23, 30, tzinfo=timezone.utc)
            book = self.ann.books.create(title=title, pages=i * 100, price=i, printed=printed, reading=timedelta(hours=i), extra={"n": {"m": i}}, tags=[title, "all"])
        book.shelves.add(Shelf.objects.create(label="top"))

    def titles(self, *args: object, **filters: object) -> str:
        return " ".join(Book.objects.filter(*args, **filters).order_by("pk").values_list("title", flat=True))

    def test_flush_restarts_keys(self) -> None:
        self.assertEqual((self.ann.pk, self.bo.pk), (1, 2))

    def test_lookups(self) -> None:
        self.assertEqual(self.titles(Q(title__istartswith="B") | Q(title__regex=r"^G.m+")), "beta Gamma")
        self.assertEqual(self.titles(printed__year=2023, printed__week_day=1, printed__hour=0), "beta")
        self.assertEqual(self.titles(extra__n__m__gte=2, extra__has_key="n", extra__contains={"n": {}}), "beta Gamma")
        self.assertEqual(self.titles(tags__overlap=["Alpha"], tags__len=2, tags__1="all"), "Alpha")
        self.assertEqual(self.titles(shelves__label="top", printed__lt=F("printed") + F("reading")), "Gamma")

    def test_annotations(self) -> None:
        thickest = Book.objects.filter(author=OuterRef("pk")).order_by("-pages")
        authors = Author.objects.annotate(n=Count("books", filter=Q(books__pages__gt=100)), top=Subquery(thickest.values("title")[:1]), any=Exists(thickest))
        self.assertEqual([(a.name, a.n, a.top, a.any) for a in authors.order_by("name")], [("Ann", 2, "Gamma", True), ("Bo", 0, None, False)])
        self.assertEqual(Book.objects.aggregate(p=Avg("price"), r=Sum("reading")), {"p": Decimal(2), "r": timedelta(hours=6)})
        books = Book.objects.annotate(month=functions.TruncMonth("printed"), total=Window(Sum("pages"), order_by=F("pk").asc())).order_by("pk")
        self.assertEqual([(b.month, b.total) for b in books.iterator(chunk_size=2)][1], (datetime(2023, 1, 1, tzinfo=ZoneInfo("Europe/Rome")), 300))

    def test_writes(self) -> None:
        books = list(Book.objects.all())
        for book in books:
            book.price *= 2
        Book.objects.bulk_update(books, ["price"])
        Book.objects.update_or_create(title="beta", defaults={"author": self.bo})
        self.assertEqual(self.ann.delete()[0], 4)
        self.assertEqual(Book.objects.get().price, Decimal("4.00"))

    def test_foreign_keys_are_checked_at_commit(self) -> None:
        with self.assertRaisesRegex(IntegrityError, r"Key \(author_id\)=\(99\) is not present"), transaction.atomic():
            orphan = Book.objects.create(author_id=99)
        self.assertEqual(orphan.pk, 4)

    def test_introspection(self) -> None:
        printed = command("inspectdb", "library_book", "auth_user")
        for line in [
            "author = models.ForeignKey('LibraryAuthor', models.DO_NOTHING)",
            "price = models.DecimalField(max_digits=8, decimal_places=2, blank=True, null=True)",
            "username = models.CharField(unique=True, max_length=150)",
            "id = models.BigAutoField(primary_key=True)",
            "unique_together = (('author', 'title'),)",
        ]:
            self.assertIn(line, printed)
        with connection.cursor() as cursor:
            found = connection.introspection.get_constraints(cursor, "library_book")
            self.assertEqual([s["name"] for s in connection.introspection.get_sequences(cursor, "library_book")], ["library_book_id_seq"])
        self.assertEqual((found["recent"]["orders"], found["no_gifts"]["columns"]), (["DESC", "ASC"], ["price"]))

    def test_migration_and_its_reversal(self) -> None:
        first, second = migrations.Migration("first", "zoo"), migrations.Migration("second", "zoo")
        first.operations = [
            migrations.CreateModel("Pen", [("id", models.AutoField(primary_key=True)), ("size", models.CharField(max_length=5, null=True, db_index=True))]),
            migrations.CreateModel("Pet", [("id", models.AutoField(primary_key=True)), ("pen", models.ForeignKey("zoo.Pen", models.CASCADE))]),
        ]
        second.operations = [
            migrations.RunSQL("INSERT INTO zoo_pen (size) VALUES ('12'), (NULL)", migrations.RunSQL.noop),
            migrations.AlterField("Pen", "size", models.CharField(max_length=9, default="3")),
            migrations.AlterField("Pen", "size", models.IntegerField(unique=True)),
            migrations.AlterField("Pen", "id", models.BigAutoField(primary_key=True)),
            migrations.AddField("Pen", "open", models.BooleanField(default=True)),
            migrations.RenameField("Pen", "size", "area"),
            migrations.RenameModel("Pen", "Yard"),
            migrations.AlterUniqueTogether("Yard", {("area", "open")}),
        ]
        with connection.schema_editor() as editor:
            created = first.apply(ProjectState(), editor)
        with connection.schema_editor() as editor:
            state = second.apply(created.clone(), editor)
        yards = state.apps.get_model("zoo", "Yard").objects
        yards.create(area=5)
        self.assertEqual(list(yards.order_by("id").values_list("id", "area", "open")), [(1, 12, True), (2, 3, True), (3, 5, True)])
        for migration, before in (second, created), (first, ProjectState()):
            with connection.schema_editor() as editor:
                migration.unapply(before, editor)
        self.assertEqual([t for t in connection.introspection.table_names() if t.startswith("zoo")], [])
