"""One value of each type, as the Python drivers represent it."""

from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal
from uuid import UUID

SAMPLES: list[tuple[str, object]] = [
    ("bool", True),
    ("int2", -32768),
    ("int4", 2147483647),
    ("int8", -9223372036854775808),
    ("float4", 1.5),
    ("float8", 0.1),
    ("numeric(30, 10)", Decimal("-12345678901234567890.0123456789")),
    ("text", "it's \\ é 😀\n"),
    ("varchar(5)", ""),
    ("char(3)", "ab "),
    ("bytea", b"\x00\xff'\\"),
    ("date", date(1999, 12, 31)),
    ("time", time(23, 59, 59, 999999)),
    ("timestamp", datetime(1969, 7, 20, 20, 17, 40, 5)),
    ("timestamptz", datetime(2024, 3, 31, 2, 30, tzinfo=timezone(timedelta(hours=5, minutes=30)))),
    ("interval", timedelta(days=-3, seconds=4, microseconds=500)),
    ("uuid", UUID("a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11")),
    ("int4[]", [1, None, 3]),
    ("int8[]", [[1, 2], [3, 4]]),
    ("text[]", ["a,b", "", 'q"', None, "NULL"]),
    ("numeric[]", [Decimal("1.50")]),
    ("date[]", [date(2000, 2, 29)]),
    ("bool[]", []),
]
