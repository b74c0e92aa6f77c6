CREATE TABLE t (id int PRIMARY KEY, small smallint, price numeric(6,2), code varchar(5), at timestamptz, tags text[], doc jsonb);
CREATE TABLE u (id bigint, note text, twice bigint GENERATED ALWAYS AS (id * 2) STORED);
CREATE VIEW v AS SELECT id, id + 1 AS next FROM t;
