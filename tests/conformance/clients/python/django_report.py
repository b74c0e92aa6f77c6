"""Prints what a wide range of Django's ORM gives, to be compared between servers."""

import io
import os
import uuid
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal
from typing import Any, Callable

import django
from django.conf import settings

settings.configure(
    DATABASES={"default": {"ENGINE": "django.db.backends.postgresql", "NAME": os.environ["PGDATABASE"]}},
    INSTALLED_APPS=["django.contrib.postgres", "library"],
    DEFAULT_AUTO_FIELD="django.db.models.AutoField",
    USE_TZ=True,
    TIME_ZONE="America/New_York",
)
django.setup()

from django.contrib.postgres import aggregates, fields, indexes  # noqa: E402 (these need the settings)
from django.core.management import call_command  # noqa: E402
from django.db import Error, connection, models, transaction  # noqa: E402
from django.db.models import F, Q, Value, functions  # noqa: E402


class Trip(models.Model):
    name = models.CharField(max_length=20, db_comment="where to")
    seats = models.SmallIntegerField(db_default=4)
    price = models.DecimalField(max_digits=7, decimal_places=2)
    share = models.FloatField()
    day = models.DateField()
    clock = models.TimeField()
    start = models.DateTimeField()
    length = models.DurationField()
    token = models.UUIDField()
    extra = models.JSONField(null=True)
    stops = fields.ArrayField(models.IntegerField())
    photo = models.BinaryField(default=b"\0\xff")
    parent = models.ForeignKey("self", models.SET_NULL, null=True)
    total = models.GeneratedField(expression=F("price") * F("seats"), output_field=models.DecimalField(max_digits=9, decimal_places=2), db_persist=True)

    class Meta:
        app_label = "library"
        db_table_comment = "journeys"
        indexes = [
            models.Index(functions.Lower("name").desc(), name="lowered"),
            models.Index(fields=["day"], include=["seats"], condition=Q(seats__gt=1), name="roomy"),
            indexes.BTreeIndex(fields=["start"], fillfactor=80, name="packed"),
        ]
        constraints = [
            models.UniqueConstraint(fields=["name"], name="one_name"),
            models.UniqueConstraint(fields=["token"], deferrable=models.Deferrable.DEFERRED, name="one_token"),
        ]


class Visit(models.Model):
    pk = models.CompositePrimaryKey("trip_id", "number")
    trip = models.ForeignKey(Trip, models.CASCADE)
    number = models.IntegerField()
    address = models.GenericIPAddressField(null=True)

    class Meta:
        app_label = "library"


def show(title: object, action: Callable[[], object]) -> None:
    try:
        with transaction.atomic():
            print(title, action())
    except Error as error:
        print(title, type(error).__name__, str(error).splitlines()[0])


def trip(i: int, name: str) -> Trip:
    return Trip(
        name=name, price=Decimal("10.25") * i, share=i / 4, day=date(2020 + i, i * 3, 28), clock=time(i * 5, 30, 1, 500), length=timedelta(days=i, seconds=90),
        start=datetime(2024, 3, 10, 5 + i, 15, tzinfo=timezone.utc), token=uuid.UUID(int=i), extra={"a": {"b": [i, name]}, "n": None, "k": i}, stops=[i, 2, 7],
    )


def expressions() -> list[Any]:
    f = functions
    found: list[Any] = [getattr(f, name)("name") for name in "Length Lower Upper Ord Reverse Trim LTrim RTrim MD5".split()]
    found += [f.Round(getattr(f, name)("share") * 1000) for name in "Abs ACos ASin ATan Ceil Cos Cot Degrees Exp Floor Ln Radians Sign Sin Sqrt Tan".split()]
    found += [f.Extract(column, part) for column in ("start", "day") for part in "year iso_year quarter month week week_day iso_week_day day".split()]
    found += [f.Extract(column, part) for column in ("start", "clock", "length") for part in ("hour", "minute", "second")]
    found += [f.Trunc("start", part) for part in "year quarter month week day hour minute second".split()]
    found += [
        f.Trunc("day", "week"), f.Trunc("clock", "hour"), f.TruncDate("start"), f.TruncTime("start"), f.Left("name", 2), f.Right("name", 2), f.Substr("name", 2, 2),
        f.LPad("name", 9, Value("*")), f.Repeat("name", 2), f.Replace("name", Value("o"), Value("0")), f.StrIndex("name", Value("o")), f.Chr(F("seats") + 64),
        f.Concat("name", "seats", output_field=models.TextField()), f.Coalesce("parent", "seats", output_field=models.IntegerField()), f.NullIf("seats", 4),
        f.Greatest("price", Decimal(15)), f.Log(2, "price"), f.Mod("price", 3), f.Power("price", 2), f.Round("price", 1), f.Collate("name", "C"),
        f.Cast("price", models.IntegerField()), f.Cast("start", models.DateField()), f.JSONObject(n="name", d="day"), f.JSONArray("name", "seats"),
        F("start") + F("length"), F("start") - F("start"), F("day") - timedelta(days=1), models.ExpressionWrapper(F("length") * 2, models.DurationField()), F("seats").bitxor(5), F("seats") ** 2, F("name")[1:3],
        F("extra__a__b__1"), F("stops__0_2"), F("stops__len"), F("total"), models.Case(models.When(seats=4, then=Value("four")), default=Value("other")),
    ]
    windows = [f.Rank(), f.DenseRank(), f.CumeDist(), f.PercentRank(), f.Ntile(2), f.Lag("name"), f.Lead("price", 1, Decimal(0)), f.NthValue("day", 2)]
    found += [models.Window(window, order_by="id") for window in windows]
    return found + [models.Window(models.Avg("price"), order_by="seats", frame=models.ValueRange(-1, 1, models.WindowFrameExclusion.CURRENT_ROW))]


def summaries() -> list[Any]:
    a = aggregates
    pairs = [a.Corr, a.CovarPop, a.RegrAvgX, a.RegrAvgY, a.RegrCount, a.RegrIntercept, a.RegrR2, a.RegrSlope, a.RegrSXX, a.RegrSXY, a.RegrSYY]
    return [pair("share", "id") for pair in pairs] + [
        a.ArrayAgg("name", order_by="-name"), a.JSONBAgg("extra", order_by="id"), a.BitOr("id"), a.BitXor("id"), a.BoolAnd(Q(seats=4)),
        models.StdDev("price"), models.Variance("share", sample=True), models.Avg("length"), models.Max("clock"), models.Count("seats", distinct=True),
    ]


LOOKUPS: list[dict[str, object]] = [
    {"name__iexact": "OSLO"}, {"name__icontains": "%"}, {"name__iregex": r"^\w+O$"}, {"name__regex": r"(o).*\1"}, {"name__endswith": F("name")},
    {"price__range": (10, 21)}, {"start__date": date(2024, 3, 10)}, {"start__time__gt": time(3)}, {"day__quarter": 2}, {"token__startswith": "0000"},
    {"extra__a__b__0__gt": 1}, {"extra__n": None}, {"extra__x__isnull": True}, {"extra__has_any_keys": ["k", "x"]}, {"extra__has_keys": ["k", "x"]},
    {"extra__contained_by": {}}, {"extra__a__b__1__icontains": "O"}, {"extra__k__in": [1, 3]}, {"stops__contains": [1]}, {"stops__contained_by": [2, 7]},
    {"visit__address": "10.0.0.1"}, {"visit__address__contains": "db8"}, {"visit__pk__in": [(1, 1), (2, 5)]}, {"parent__isnull": True}, {"photo": b"\0\xff"},
]


def main() -> None:
    with connection.schema_editor() as editor:
        editor.create_model(Trip)
        editor.create_model(Visit)
    Trip.objects.bulk_create([trip(i, name) for i, name in enumerate(["Oslo", "Porto", "100%"], 1)])
    Visit.objects.bulk_create([Visit(trip_id=1, number=1, address="10.0.0.1"), Visit(trip_id=2, number=1, address="2001:db8::1")])
    trips = Trip.objects.order_by("id")
    names = trips.values_list("name", flat=True)
    for expression in expressions():
        show(expression, lambda: list(trips.annotate(x=expression).values_list("x", flat=True)))
    for summary in summaries():
        show(summary, lambda: trips.aggregate(x=summary))
    for lookup in LOOKUPS:
        show(lookup, lambda: list(names.filter(**lookup)))
    show("visits", lambda: list(Visit.objects.order_by("pk").values_list("pk", "address")))
    show("distinct", lambda: list(names.order_by("seats", "-id").distinct("seats")))
    show("union", lambda: list(names.filter(id=1).union(names.filter(id=3)).order_by("name")))
    show("lock", lambda: list(trips.select_related("parent").select_for_update(of=["self"], no_key=True, skip_locked=True)))
    show("window filter", lambda: list(names.alias(r=models.Window(functions.Rank(), order_by="-price")).filter(r__lt=3)))
    show("upsert", lambda: [t.pk for t in trips.bulk_create([trip(4, "Oslo")], update_conflicts=True, update_fields=["price"], unique_fields=["name"])])
    show("duplicate", lambda: trip(4, "Porto").save())
    show("deferred duplicate", lambda: trip(2, "Rome").save())
    show("too long", lambda: trip(4, "x" * 21).save())
    show("validation", lambda: trip(4, "Bern").full_clean(exclude=["parent"]))
    show("checked", connection.check_constraints)
    show("explained", lambda: bool(trips.explain(format="json", analyze=True)))
    with connection.cursor() as cursor:
        for table in "library_trip", "library_visit":
            # PostgreSQL 18 also lists NOT NULL as constraints.
            print(sorted(found for found in connection.introspection.get_constraints(cursor, table).items() if not found[0].endswith("_not_null")))
            print(connection.introspection.get_table_description(cursor, table))
    out = io.StringIO()
    call_command("inspectdb", include_views=True, stdout=out)
    print(out.getvalue())
    show("delete", lambda: trips.filter(visit__number=1).delete())


main()
