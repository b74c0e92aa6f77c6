-- Privileges on what grants.sql makes. txdb must print what PostgreSQL prints, errors included.
\dp app.*
\dn+
\ddp
\dt app.*
\di app.*
\dT+ app.*
SET SESSION AUTHORIZATION stranger;
SELECT * FROM app.parent;
SELECT 'app.parent'::regclass;
SELECT to_regclass('app.parent');
SELECT NULL::app.mood;
SET search_path = app, public;
SELECT current_schemas(false);
SELECT * FROM parent;
CREATE TABLE t (a int);
CREATE SCHEMA mine;
CREATE TEMP TABLE scratch (id serial PRIMARY KEY);
INSERT INTO scratch DEFAULT VALUES RETURNING *;
CREATE INDEX ON scratch (id);
DROP TABLE pg_temp.scratch;
DROP SCHEMA app;
ALTER SCHEMA app RENAME TO mine;
GRANT USAGE ON SCHEMA app TO stranger;
GRANT CREATE ON SCHEMA public TO stranger;
DROP DATABASE postgres;
ALTER DATABASE postgres OWNER TO stranger;
SELECT count(*) FROM information_schema.tables WHERE table_schema = 'app';

SET SESSION AUTHORIZATION reader;
SELECT id, note FROM parent ORDER BY id;
SELECT count(*) FROM parent;
SELECT * FROM parent;
SELECT p FROM parent p;
SELECT id FROM parent WHERE secret = 'one';
SELECT id FROM parent ORDER BY secret;
SELECT id FROM (SELECT id, secret FROM parent) s;
SELECT id FROM parent JOIN (VALUES ('one')) v (secret) USING (secret);
SELECT 1 WHERE EXISTS (SELECT FROM child);
WITH c AS (SELECT * FROM child) SELECT * FROM c;
WITH d AS (DELETE FROM parent) SELECT 1;
SELECT id FROM parent WHERE id = 1 FOR UPDATE;
SELECT id FROM notes WHERE id = 1 FOR UPDATE;
SELECT * FROM own_notes;
EXPLAIN SELECT * FROM child;
PREPARE q AS SELECT * FROM child;
EXECUTE q;
CREATE TEMP TABLE copied AS SELECT * FROM child;
CREATE TEMP TABLE alike (LIKE child);
CREATE TEMP VIEW peek AS SELECT * FROM child;
SELECT * FROM peek;
DROP VIEW peek;
BEGIN; DECLARE c CURSOR FOR SELECT * FROM child; ROLLBACK;
COPY parent TO STDOUT;
COPY parent (id) TO STDOUT;
COPY (SELECT * FROM child) TO STDOUT;
UPDATE parent SET note = 'c' WHERE id = 1;
UPDATE parent SET note = 'bad' WHERE id = 1;
UPDATE parent SET note = secret;
UPDATE parent SET secret = 'x';
UPDATE parent SET note = 'c' RETURNING secret;
UPDATE notes SET note = 'c';
INSERT INTO parent (id) VALUES (3);
DELETE FROM parent;
MERGE INTO parent USING (VALUES (1)) v (n) ON id = n WHEN MATCHED THEN UPDATE SET note = 'd';
MERGE INTO parent USING (VALUES (1)) v (n) ON id = n WHEN MATCHED THEN DELETE;
MERGE INTO parent USING (VALUES (9)) v (n) ON id = n WHEN NOT MATCHED THEN INSERT (id) VALUES (n);
MERGE INTO child USING (VALUES (1)) v (n) ON true WHEN MATCHED THEN DO NOTHING;
TRUNCATE child;
BEGIN; LOCK notes IN ACCESS SHARE MODE; LOCK notes; ROLLBACK;
ANALYZE parent;
REINDEX TABLE parent;
ALTER TABLE parent ADD x int;
ALTER TABLE parent OWNER TO reader;
ALTER INDEX parent_pkey RENAME TO x;
ALTER SEQUENCE numbers RESTART;
ALTER TYPE mood ADD VALUE 'x';
COMMENT ON TABLE parent IS 'x';
CREATE INDEX ON parent (note);
CREATE TEMP TABLE moody (m mood);
DROP TABLE child;
DROP VIEW notes;
DROP TYPE mood;
GRANT SELECT ON notes TO stranger;
GRANT SELECT ON child TO stranger;
REVOKE DELETE ON notes FROM writer;
SELECT last_value FROM numbers;
SELECT nextval('numbers');
SELECT setval('numbers', 5);
SELECT table_name, column_name FROM information_schema.columns WHERE table_schema = 'app' ORDER BY 1, 2;
SELECT grantor, grantee, table_name, privilege_type, is_grantable FROM information_schema.table_privileges WHERE table_schema = 'app' ORDER BY 1, 2, 3, 4;
SELECT grantor, table_name, column_name, privilege_type FROM information_schema.column_privileges WHERE table_schema = 'app' ORDER BY 1, 2, 3, 4;

SET SESSION AUTHORIZATION writer;
INSERT INTO child (parent) VALUES (1), (2);
INSERT INTO child (parent) VALUES (7);
INSERT INTO child OVERRIDING SYSTEM VALUE VALUES (1, 1);
INSERT INTO child (parent) VALUES (1) RETURNING id;
INSERT INTO child (parent) VALUES (1) ON CONFLICT DO NOTHING;
INSERT INTO child (parent) VALUES (1) ON CONFLICT (id) DO NOTHING;
INSERT INTO child (parent) VALUES (1) ON CONFLICT ON CONSTRAINT child_pkey DO NOTHING;
INSERT INTO counted (v) VALUES (1);
INSERT INTO counted VALUES (1, 1);
SELECT nextval('child_id_seq');
SELECT currval('child_id_seq');
SELECT lastval();
SELECT sequencename, last_value FROM pg_sequences ORDER BY 1;
COPY child (parent) FROM STDIN;
1
\.
SELECT * FROM notes ORDER BY id;
SELECT * FROM own_notes;
CREATE TABLE public.mine (id serial, parent int REFERENCES parent);
CREATE TABLE public.mine (id serial, parent int);
CREATE VIEW public.stolen AS SELECT * FROM parent;
SELECT * FROM stolen;
ALTER TABLE mine OWNER TO owner;
ALTER TABLE mine SET SCHEMA app;
ALTER SEQUENCE mine_id_seq OWNED BY parent.id;
CREATE OR REPLACE VIEW app.notes AS SELECT 1;
GRANT SELECT, INSERT ON notes TO stranger;
GRANT SELECT ON notes TO reader WITH GRANT OPTION;
GRANT SELECT ON notes TO PUBLIC WITH GRANT OPTION;
SET SESSION AUTHORIZATION reader;
GRANT SELECT ON notes TO writer WITH GRANT OPTION;

SET SESSION AUTHORIZATION owner;
TRUNCATE counted;
REVOKE SELECT ON notes FROM writer;
REVOKE GRANT OPTION FOR SELECT ON notes FROM writer CASCADE;
GRANT INSERT, DELETE, UPDATE (note) ON notes TO writer;
GRANT REFERENCES (id) ON parent TO writer;
GRANT USAGE ON ALL SEQUENCES IN SCHEMA app TO writer;
GRANT ALL ON ALL TABLES IN SCHEMA app TO stranger;
REVOKE UPDATE ON parent FROM reader;
GRANT USAGE ON parent TO reader;
GRANT INSERT ON numbers TO reader;
GRANT CONNECT ON SCHEMA app TO reader;
GRANT DELETE (id) ON parent TO reader;
GRANT SELECT (nothing) ON parent TO reader;
GRANT flying ON parent TO reader;
GRANT SELECT ON parent TO nobody;
GRANT SELECT ON parent_pkey TO reader;
GRANT SELECT ON SEQUENCE parent TO reader;
ALTER DEFAULT PRIVILEGES FOR ROLE reader GRANT SELECT ON TABLES TO owner;

SET SESSION AUTHORIZATION writer;
INSERT INTO counted (v) VALUES (1);
INSERT INTO notes VALUES (3, 'c');
INSERT INTO notes VALUES (3, 'c');
UPDATE notes SET note = 'e' WHERE id = 3;
UPDATE notes SET id = 4;
DELETE FROM notes WHERE id = 2;
SELECT id FROM notes WHERE id = 3 FOR UPDATE;
ALTER TABLE mine ADD FOREIGN KEY (parent) REFERENCES parent;
INSERT INTO mine (parent) VALUES (8);
INSERT INTO mine (parent) VALUES (3);
DELETE FROM notes WHERE id = 3;

RESET SESSION AUTHORIZATION;
SELECT parent, count(*) FROM child GROUP BY 1;
SELECT * FROM stolen;
REVOKE DELETE ON parent FROM owner;
DELETE FROM notes;
\dp app.*
\dp public.*
SELECT r, has_table_privilege(r, 'notes', 'insert, select'), has_table_privilege(r, 'own_notes', 'SELECT WITH GRANT OPTION'),
    has_any_column_privilege(r, 'parent', 'SELECT'), has_column_privilege(r, 'parent', 'secret', 'SELECT'),
    has_sequence_privilege(r, 'numbers', 'USAGE'), has_schema_privilege(r, 'app', 'CREATE'), has_type_privilege(r, 'mood', 'USAGE'),
    has_database_privilege(r, current_database(), 'TEMP'), has_database_privilege(r, current_database(), 'CREATE'),
    has_table_privilege(r, 'pg_authid', 'SELECT'), has_table_privilege(r, 'pg_class', 'SELECT')
    FROM unnest('{owner,reader,writer,stranger,public,postgres}'::name[]) r;
SELECT has_table_privilege('nobody', 'parent', 'SELECT');
SELECT has_table_privilege('parent', 'USAGE');
SELECT has_sequence_privilege('parent', 'USAGE');
SELECT grantor::regrole, grantee::regrole, privilege_type, is_grantable FROM pg_class, aclexplode(relacl) WHERE relname = 'own_notes';
GRANT pg_read_all_data TO reader;
REVOKE ALL ON DATABASE postgres FROM PUBLIC;
GRANT CONNECT, CREATE ON DATABASE postgres TO reader;
SELECT datacl FROM pg_database WHERE datname = 'postgres';
\connect
SET search_path = app, public;
SET ROLE reader;
SELECT count(*) FROM child;
CREATE TEMP TABLE scratch (a int);
CREATE SCHEMA theirs AUTHORIZATION writer;
CREATE SCHEMA AUTHORIZATION reader;
DROP OWNED BY writer;
RESET ROLE;
ALTER SEQUENCE counted_id_seq OWNER TO reader;
ALTER TABLE counted OWNER TO reader;
DROP ROLE "Odd ""one""";
REASSIGN OWNED BY owner TO stranger;
REASSIGN OWNED BY postgres TO stranger;
DROP OWNED BY owner;
DROP OWNED BY writer, "Odd ""one""";
DROP ROLE owner, writer, "Odd ""one""";
\dp app.*
\dn+
\ddp
