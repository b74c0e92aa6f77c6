"""psql's tab completion on sql/schema.sql, typed at a terminal."""

import os
import pty
import subprocess
import unittest

# What is typed before the tab key, and what psql then adds.
COMPLETIONS = [
    ("SELECT * FROM sca", "lars"),
    ("SELECT * FROM shop.sp", "ending"),
    ('SELECT * FROM "Odd', ' Schema".'),
    ("SELECT * FROM pg_catalog.pg_namesp", "ace"),
    ("UPDATE shop.customers SET refe", "rrer"),
    ("INSERT INTO hen (eg", "g"),
    ("ALTER TABLE shop.customers DROP CONSTRAINT sho", "rt_name"),
    ("ALTER TABLE shop.lines VALIDATE CONSTRAINT p", "ositive"),
    ("ALTER TABLE hen ALTER COLUMN egg TYPE moo", "d"),
    ("ALTER TABLE hen OWNER TO post", "gres"),
    ("ALTER TABLE hen SET SCHEMA sh", "op"),
    ("ALTER TABLE hen SET TABLESPACE pg_d", "efault"),
    ("ALTER TYPE mood RENAME VALUE 'sa", "d'"),
    ("ALTER SEQUENCE pla", "in"),
    ("DROP INDEX shop.orders_r", "ecent"),
    ("DROP VIEW cha", "in"),
    ("DROP DATABASE postg", "res"),
    ("DROP FUNCTION pg_catalog.pg_my_temp", "_schema"),
    ("DROP FUNCTION repeat (", "text, integer)"),
    ("CREATE INDEX ON hen USING bt", "ree"),
    ("CLUSTER hen USING h", "en_pkey"),
    ("COMMENT ON CONSTRAINT hen_pkey ON h", "en"),
    ("SET CONSTRAINTS shop.one", "_slot"),
    ("SET lock_t", "imeout"),
    ("SET bytea_output TO es", "cape"),
    ("SET timezone TO 'Europe/Ro", "me'"),
    ("\\d shop.cou", "ntdown"),
    ("\\dT shop.s", "tate"),
]


class Completion(unittest.TestCase):
    def read_until(self, terminal: int, end: str) -> str:
        seen = b""
        while end.encode() not in seen:
            seen += os.read(terminal, 4096)
        return seen.decode()

    def test_completions(self) -> None:
        terminal, child = pty.openpty()
        command = [os.environ["PSQL"], "-X", "-v", "PROMPT1=ready>", "-v", "HISTFILE=/dev/null"]
        with subprocess.Popen(command, stdin=child, stdout=child, stderr=child, env=os.environ | {"TERM": "dumb", "COLUMNS": "200"}) as psql:
            os.close(child)
            try:
                self.read_until(terminal, "ready>")
                for typed, added in COMPLETIONS:
                    os.write(terminal, f"\x15{typed}\t#".encode())  # ^U clears the line, and # marks the end
                    with self.subTest(typed):
                        self.assertIn(typed + added, self.read_until(terminal, "#").replace("\a", ""))
            finally:
                psql.kill()
