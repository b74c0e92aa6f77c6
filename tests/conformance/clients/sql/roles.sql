-- Roles and membership. txdb must print what PostgreSQL prints, errors included.
CREATE ROLE admin CREATEROLE LOGIN;
CREATE USER ann PASSWORD 'x' CONNECTION LIMIT 3 VALID UNTIL '2100-01-01';
CREATE ROLE bob NOINHERIT LOGIN CREATEDB PASSWORD '';
CREATE GROUP staff ROLE ann ADMIN bob;
CREATE ROLE "Odd ""one""" IN ROLE staff;
CREATE ROLE root SUPERUSER REPLICATION BYPASSRLS;
CREATE ROLE ann;
CREATE ROLE postgres;
CREATE ROLE pg_mine;
CREATE ROLE twice LOGIN NOLOGIN;
CREATE ROLE low CONNECTION LIMIT -2;
CREATE ROLE lost IN ROLE nobody;
COMMENT ON ROLE staff IS 'everyone';
ALTER ROLE ann SET statement_timeout = '5s';
ALTER ROLE ann SET search_path = a, "B";
ALTER ROLE ann SET nonsense = 1;
ALTER ROLE ann SET work_mem = 'lots';
ALTER ROLE ann SET deadlock_timeout = 5;
ALTER ROLE bob IN DATABASE postgres SET app.name TO 'b';
ALTER DATABASE postgres SET datestyle = 'ISO, DMY';
\du+
\drg
\drds
SELECT usename, usesuper, passwd, valuntil, useconfig FROM pg_user ORDER BY 1;
SELECT rolname, left(rolpassword, 19) FROM pg_authid WHERE rolcanlogin ORDER BY 1;
SELECT usename, left(passwd, 19) FROM pg_shadow ORDER BY 1;
SELECT '"Odd ""one"""'::regrole, to_regrole('nobody'), cardinality(grolist) FROM pg_group WHERE groname = 'staff';
ALTER DATABASE postgres RESET ALL;
GRANT staff TO ann;
GRANT ann TO staff;
GRANT ann TO ann;
GRANT pg_database_owner TO ann;
GRANT ann TO pg_database_owner;
GRANT staff TO PUBLIC;
GRANT staff TO admin GRANTED BY ann;
REVOKE staff FROM admin;
ALTER ROLE postgres NOSUPERUSER;
ALTER ROLE pg_monitor LOGIN;
ALTER ROLE postgres RENAME TO other;
ALTER ROLE ann RENAME TO bob;
DROP ROLE postgres;
DROP ROLE pg_monitor;
DROP ROLE CURRENT_USER;
DROP ROLE nobody;
DROP ROLE IF EXISTS nobody;
SELECT r, pg_has_role(r, 'staff', 'MEMBER'), pg_has_role(r, 'staff', 'USAGE'), pg_has_role(r, 'staff', 'SET'),
    pg_has_role(r, 'staff', 'MEMBER WITH ADMIN OPTION') FROM unnest('{admin,ann,bob,root,staff}'::name[]) r;

SET SESSION AUTHORIZATION ann;
SELECT current_user, session_user, current_setting('is_superuser'), current_setting('role');
SELECT * FROM information_schema.enabled_roles ORDER BY 1;
SELECT * FROM pg_authid;
SELECT * FROM pg_shadow;
SET ROLE bob;
SET ROLE nobody;
SET ROLE staff;
RESET ALL;
SELECT current_user, session_user, current_setting('role');
BEGIN; SET ROLE NONE; SELECT current_user; ROLLBACK;
SELECT current_user;
RESET ROLE;
BEGIN; SELECT set_config('role', 'staff', true); SELECT current_user; COMMIT;
SELECT current_user, set_config('role', 'postgres', false);
SET deadlock_timeout = 1;
CHECKPOINT;
CREATE ROLE mine;
CREATE DATABASE mine;
DROP ROLE bob;
ALTER ROLE ann PASSWORD 'y';
ALTER ROLE ann SUPERUSER;
ALTER ROLE ann CREATEDB;
ALTER ROLE ann VALID UNTIL 'infinity';
ALTER ROLE bob PASSWORD 'y';
ALTER ROLE postgres PASSWORD 'y';
ALTER ROLE bob SET work_mem = '1MB';
ALTER ROLE ann RESET deadlock_timeout;
ALTER ROLE ann RESET ALL;
ALTER ROLE bob RENAME TO rob;
ALTER DATABASE postgres SET work_mem = '1MB';
ALTER GROUP staff ADD USER admin;
GRANT staff TO admin;
GRANT root TO ann;
GRANT pg_read_all_data TO ann;
REVOKE staff FROM bob;
SELECT rolconfig FROM pg_roles WHERE rolname = 'ann';

SET SESSION AUTHORIZATION bob;
GRANT staff TO admin WITH ADMIN OPTION;
GRANT staff TO root WITH SET FALSE, INHERIT FALSE;

SET SESSION AUTHORIZATION admin;
GRANT staff TO bob WITH ADMIN OPTION;
GRANT staff TO ann;
CREATE ROLE made LOGIN;
CREATE ROLE boss SUPERUSER;
CREATE ROLE maker CREATEDB;
CREATE ROLE sly IN ROLE root;
SET ROLE made;
ALTER ROLE made NOLOGIN PASSWORD 'z';
ALTER ROLE made CREATEDB;
ALTER ROLE made RENAME TO remade;
ALTER ROLE ann NOLOGIN;
ALTER ROLE root NOLOGIN;
DROP ROLE ann;
DROP ROLE root;
GRANT remade TO admin;
SET ROLE remade;
RESET SESSION AUTHORIZATION;
SELECT current_user, session_user;
\drg
DROP ROLE bob;
REVOKE ADMIN OPTION FOR staff FROM bob;
REVOKE ADMIN OPTION FOR staff FROM bob CASCADE;
REVOKE SET OPTION FOR staff FROM ann;
ALTER GROUP staff DROP USER bob;
\drg
BEGIN; CREATE ROLE brief; DROP ROLE remade; ROLLBACK;
DROP ROLE remade, admin, ann, bob, staff, root, "Odd ""one""";
\du
\drds
