-- psql's commands that do more than describe.
\copy scalars to stdout
\copy arrays to stdout with csv header force quote *
\copy (select id, t from scalars order by id) to stdout (format csv, delimiter ';', null 'none', quote '''', escape '\')
CREATE TABLE loaded (id int, day date DEFAULT '2000-01-01', note text);
SET DateStyle = 'ISO, DMY';
\copy loaded from stdin (format csv, header match, default '?', on_error ignore, log_verbosity verbose) where id <> 4
id,day,note
1,31/12/2020,"two
lines"
2,?,"?"
3,never,skipped
4,?,filtered
\.
COPY loaded (note, id) FROM stdin WITH DELIMITER AS '|' NULL AS '';
a\|b|5
|6
\.
TABLE loaded;
SELECT * FROM scalars \gdesc
SELECT $1::int + 1 AS next, $2 AS word \bind 41 'x' \g
SELECT name FROM shop.customers WHERE id = $1 \parse by_id
\bind_named by_id 105 \g
\close_prepared by_id
SELECT format('SELECT count(*) AS %I FROM shop.%1$I', tablename) FROM pg_tables WHERE schemaname = 'shop' ORDER BY 1 \gexec
\set FETCH_COUNT 2
SELECT generate_series(1, 3);
\unset FETCH_COUNT
\set ON_ERROR_STOP off
\set ON_ERROR_ROLLBACK on
BEGIN;
DELETE FROM loaded WHERE id = 1;
SELECT 1 / 0;
\echo :SQLSTATE
COMMIT;
SELECT count(*) FROM loaded;
\startpipeline
INSERT INTO loaded VALUES ($1) \bind 7 \sendpipeline
SELECT max(id) FROM loaded;
\endpipeline
