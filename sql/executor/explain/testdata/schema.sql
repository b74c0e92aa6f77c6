CREATE TABLE t (id int PRIMARY KEY, n int, "Odd" text);
INSERT INTO t SELECT g, g % 10, 'row ' || g FROM generate_series(1, 100) g;
CREATE INDEX t_n ON t (n);
CREATE TABLE pinned (id int) WITH (shard = 2);
ANALYZE;
