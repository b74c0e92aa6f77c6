-- Changes whose decoding is compared with PostgreSQL's, by both plugins. The slots exist already.
CREATE EXTENSION hstore;
CREATE TYPE mood AS ENUM ('sad', 'glad');
CREATE DOMAIN positive AS int CHECK (VALUE > 0);
CREATE TYPE pair AS (a int, b text);
CREATE SCHEMA "Odd name";
CREATE TABLE "Odd name"."All types" (
    id serial PRIMARY KEY, "select" text, short varchar(5), padded char(3), n numeric(6, 2), f float8, yes bool, bits bit(3), raw bytea,
    at timestamptz, span interval, j jsonb, list int[], u uuid, m mood, p positive, two pair, h hstore, o oid, twice int GENERATED ALWAYS AS (id * 2) STORED
);
CREATE TABLE keyless (a int, b text);
CREATE TABLE whole (a int, b text);
ALTER TABLE whole REPLICA IDENTITY FULL;
CREATE TABLE by_index (id int PRIMARY KEY, code text NOT NULL UNIQUE, other int UNIQUE);
ALTER TABLE by_index REPLICA IDENTITY USING INDEX by_index_code_key;
CREATE TABLE parent (id int PRIMARY KEY, hidden text, shown text);
CREATE TABLE child (id int PRIMARY KEY, parent int REFERENCES parent ON UPDATE CASCADE ON DELETE CASCADE);
CREATE TABLE events (id int PRIMARY KEY, what text) PARTITION BY RANGE (id);
CREATE TABLE early PARTITION OF events FOR VALUES FROM (0) TO (100);
CREATE TABLE late (gone int, what text, id int NOT NULL);
ALTER TABLE late DROP gone;
ALTER TABLE events ATTACH PARTITION late FOR VALUES FROM (100) TO (200);
CREATE PUBLICATION plain FOR TABLE whole, by_index, child, events, TABLES IN SCHEMA "Odd name";
CREATE PUBLICATION inserts FOR TABLE keyless WITH (publish = 'insert');
CREATE PUBLICATION filtered FOR TABLE parent (id, shown) WHERE (id % 2 = 1), whole WHERE (b <> 'out'), events WHERE (id <> 7)
    WITH (publish_via_partition_root);

INSERT INTO "Odd name"."All types" VALUES (
    DEFAULT, E'it''s a\\b\n', 'é', 'a', 1.5, 1e100, true, '101', '\x00ff', '2024-01-02 03:04:05Z', '1 day 2 min', '{"a": [1]}', '{1,NULL}',
    'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', 'glad', 3, (1, 'x y'), 'a=>b', 7
);
INSERT INTO "Odd name"."All types" DEFAULT VALUES;
UPDATE "Odd name"."All types" SET yes = false WHERE id = 1;
DELETE FROM "Odd name"."All types" WHERE id = 1;

INSERT INTO keyless VALUES (1, 'a');
UPDATE keyless SET a = 2;
DELETE FROM keyless;
COPY whole FROM stdin;
1	\N
2	in
\.
UPDATE whole SET b = 'out' WHERE a = 2;
UPDATE whole SET b = 'in' WHERE a = 1;
UPDATE whole SET b = b WHERE a = 1;
DELETE FROM whole WHERE a = 2;

INSERT INTO by_index VALUES (1, 'a', 1);
UPDATE by_index SET id = 2, other = 2;
UPDATE by_index SET code = 'b';
INSERT INTO by_index VALUES (2, 'c', 3), (3, 'd', 4) ON CONFLICT (id) DO UPDATE SET other = excluded.other;
MERGE INTO by_index USING (VALUES (3)) v (id) ON by_index.id = v.id WHEN MATCHED THEN DELETE;

BEGIN;
INSERT INTO parent VALUES (1, 'h', 's'), (2, 'h', 's');
INSERT INTO child VALUES (1, 1);
SAVEPOINT s;
DELETE FROM parent;
ROLLBACK TO s;
UPDATE parent SET id = 4 WHERE id = 1;
UPDATE parent SET id = 3 WHERE id = 2;
DELETE FROM parent WHERE id = 4;
SELECT 1 FROM pg_logical_emit_message(true, 'note', 'within');
PREPARE TRANSACTION 'decoding';
SELECT 1 FROM pg_logical_emit_message(false, 'note', 'alone');
COMMIT PREPARED 'decoding';

INSERT INTO events VALUES (1, 'a'), (7, 'b'), (150, 'c');
UPDATE events SET id = 101 WHERE id = 1;
UPDATE events SET what = 'd' WHERE id = 150;
TRUNCATE late;
TRUNCATE events;
TRUNCATE parent RESTART IDENTITY CASCADE;

BEGIN;
INSERT INTO whole VALUES (3, 'before');
ALTER TABLE whole ADD c int DEFAULT 5;
UPDATE whole SET a = 4 WHERE a = 3;
ALTER TABLE whole ALTER a TYPE bigint;
DELETE FROM whole WHERE a = 4;
COMMIT;
ALTER PUBLICATION plain DROP TABLE by_index;
DELETE FROM by_index;
CREATE TABLE "Odd name".made AS SELECT 1 AS one;
DROP SCHEMA "Odd name" CASCADE;
