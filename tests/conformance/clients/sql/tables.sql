-- Partitions, inheritance and the other kinds of table, for pg_dump and psql to describe.
CREATE SCHEMA tables;
SET search_path = tables;

CREATE TABLE sensor (id int PRIMARY KEY, site text NOT NULL);
CREATE TABLE reading (
    id bigint GENERATED ALWAYS AS IDENTITY,
    sensor int NOT NULL REFERENCES sensor,
    at timestamptz NOT NULL,
    value numeric(6, 2) DEFAULT 0 CHECK (value < 1000),
    doubled numeric GENERATED ALWAYS AS (value * 2) STORED,
    PRIMARY KEY (sensor, at)
) PARTITION BY RANGE (at);
CREATE TABLE reading_old PARTITION OF reading FOR VALUES FROM (MINVALUE) TO ('2026-01-01 00:00+00');
CREATE TABLE reading_new PARTITION OF reading (value DEFAULT 1) FOR VALUES FROM ('2026-01-01 00:00+00') TO (MAXVALUE)
    PARTITION BY HASH (sensor);
CREATE TABLE reading_even PARTITION OF reading_new FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE reading_odd PARTITION OF reading_new FOR VALUES WITH (MODULUS 2, REMAINDER 1);
CREATE INDEX ON reading (value) WHERE value > 0;
CREATE FUNCTION pass() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END';
CREATE TRIGGER passed BEFORE UPDATE OF value ON reading FOR EACH ROW WHEN (NEW.value > OLD.value) EXECUTE FUNCTION pass();
ALTER TABLE reading_odd DISABLE TRIGGER passed;
INSERT INTO sensor SELECT n, 'site ' || n FROM generate_series(1, 4) n;
INSERT INTO reading (sensor, at) SELECT id, at::timestamptz FROM sensor, unnest('{2025-06-01 00:00+00,2026-06-01 00:00+00}'::text[]) at
    ORDER BY 1, 2;

CREATE TABLE word (spelling text, uses int) PARTITION BY LIST (lower(left(spelling, 1)));
CREATE TABLE word_vowel PARTITION OF word FOR VALUES IN ('a', 'e', NULL);
CREATE TABLE word_rest (uses int, spelling text);
ALTER TABLE word ATTACH PARTITION word_rest DEFAULT;
INSERT INTO word VALUES ('Apple', 1), (NULL, 2), ('pear', 3);

CREATE TABLE place (name text DEFAULT 'nowhere', people int CHECK (people >= 0), CONSTRAINT few CHECK (people < 99) NO INHERIT);
CREATE TABLE port (depth int);
CREATE TABLE city (name text DEFAULT 'somewhere', mayor text) INHERITS (place, port);
INSERT INTO city VALUES ('Bergen', 290000, 300, NULL);
CREATE VIEW hamlet AS SELECT tableoid::regclass::text AS origin, name FROM ONLY place;
ALTER VIEW hamlet ALTER name SET DEFAULT 'unnamed';

ALTER TABLE sensor REPLICA IDENTITY FULL, CLUSTER ON sensor_pkey;
CREATE MATERIALIZED VIEW busiest AS SELECT sensor, count(*) FROM reading GROUP BY 1 ORDER BY 1;
CREATE INDEX ON sensor USING gin (to_tsvector('simple', site));
ALTER TABLE sensor ENABLE ROW LEVEL SECURITY;
CREATE POLICY northern ON sensor USING (site < 'n');

CREATE PUBLICATION measured FOR TABLE reading (sensor, at, value) WHERE (sensor > 1), ONLY place
    WITH (publish = 'insert, truncate', publish_via_partition_root);
CREATE PUBLICATION schemas FOR TABLES IN SCHEMA public, TABLE sensor WHERE (site <> 'test') WITH (publish = 'insert');
CREATE PUBLICATION everything FOR ALL TABLES WITH (publish = '');
COMMENT ON PUBLICATION measured IS 'for the warehouse';
