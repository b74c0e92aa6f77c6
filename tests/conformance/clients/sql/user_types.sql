-- Users' types and the code around them. Names sort against the order in which the objects must be made.

CREATE SCHEMA kinds;
CREATE EXTENSION citext SCHEMA kinds;
CREATE EXTENSION hstore;
CREATE COLLATION kinds.caseless (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
CREATE COLLATION kinds.bytes FROM "C";
COMMENT ON COLLATION kinds.bytes IS 'As stored';

CREATE FUNCTION kinds.is_even(n int) RETURNS bool IMMUTABLE RETURN n % 2 = 0;
CREATE FUNCTION kinds.two() RETURNS int LANGUAGE sql AS 'SELECT 2';
CREATE DOMAIN kinds.even AS int DEFAULT kinds.two() NOT NULL CHECK (kinds.is_even(VALUE)) CONSTRAINT small CHECK (VALUE < 100);
CREATE DOMAIN kinds.digit AS kinds.even CHECK (VALUE BETWEEN 0 AND 9);
CREATE DOMAIN kinds.code AS varchar(5) COLLATE kinds.bytes DEFAULT 'none' CHECK (VALUE ~ '^[a-z]+$' AND VALUE NOT IN ('no', 'nil'));
CREATE DOMAIN kinds."Price" AS numeric(6, 2) DEFAULT 0 CONSTRAINT given NOT NULL;
CREATE DOMAIN kinds.codes AS kinds.code[] CHECK (cardinality(VALUE) < 4 AND VALUE[1] <> 'z');
CREATE DOMAIN kinds.email AS kinds.citext CHECK (VALUE::text LIKE '%@%');
COMMENT ON DOMAIN kinds.even IS 'No odd ones';
COMMENT ON CONSTRAINT small ON DOMAIN kinds.even IS 'Two digits';
REVOKE USAGE ON DOMAIN kinds.digit FROM PUBLIC;

CREATE TYPE kinds.place AS (street text COLLATE "C", gone int, code kinds.code, "Floor" numeric(3, 1));
ALTER TYPE kinds.place DROP ATTRIBUTE gone, ADD ATTRIBUTE tags text[];
CREATE TYPE kinds.journey AS (origin kinds.place, stops kinds.place[]);
CREATE TYPE kinds.empty AS ();
CREATE DOMAIN kinds.address AS kinds.place CHECK ((VALUE).street IS NOT NULL);
COMMENT ON TYPE kinds.place IS 'Where';
COMMENT ON COLUMN kinds.place.street IS 'With its number';
REVOKE USAGE ON TYPE kinds.journey FROM PUBLIC;

CREATE TYPE kinds.span AS RANGE (subtype = float8, subtype_diff = float8mi);
CREATE TYPE kinds.letters AS RANGE (subtype = text, collation = "C", multirange_type_name = kinds.alphabet);
CREATE TYPE kinds.coderange AS RANGE (subtype = kinds.code);
COMMENT ON TYPE kinds.span IS 'From and to';

CREATE TABLE kinds.people (
    id kinds.even PRIMARY KEY, digit kinds.digit DEFAULT 4, codes kinds.codes, price kinds."Price", email kinds.email UNIQUE,
    home kinds.address DEFAULT ROW('High', 'ab', 1, NULL), trip kinds.journey CHECK (((trip).origin).code <> 'x'), span kinds.span,
    letters kinds.alphabet, stay daterange DEFAULT '[2020-01-01,)', nick text COLLATE kinds.caseless, extra hstore DEFAULT 'a=>1'
);
INSERT INTO kinds.people VALUES
    (2, 8, '{a,b}', 1.5, 'Ann@example.com', ROW('a "b", c', 'ab', 2, '{x,"y z"}'),
     ROW(ROW('', 'c', NULL, '{}'), ARRAY[ROW('\', 'd', 0, NULL)::kinds.place]), '[1.5,2)', '{[a,c),[x,)}', 'empty', 'Ann', 'k=>NULL');
INSERT INTO kinds.people (id) VALUES (4);
ALTER DOMAIN kinds."Price" ADD CONSTRAINT paid CHECK (VALUE > 0) NOT VALID;
ALTER DOMAIN kinds."Price" DROP CONSTRAINT paid;
ALTER DOMAIN kinds.digit ADD CONSTRAINT low CHECK (VALUE < 9) NOT VALID;
CREATE INDEX ON kinds.people (home, span, nick);
CREATE INDEX ON kinds.people (((home).code), lower(span), (extra -> 'a'));
CREATE TABLE kinds.archive (was kinds.people, earlier kinds.people[]);
INSERT INTO kinds.archive SELECT p, ARRAY[p] FROM kinds.people p;
CREATE VIEW kinds.homes AS
    SELECT id, (home).street AS road, (p.trip).origin.*, (trip).stops[1].code AS first, 6::kinds.digit AS six, p AS whole,
        ROW('a', 'b', 1, NULL)::kinds.place AS made, kinds.span(1, 2) * span AS part
    FROM kinds.people p WHERE id > 0 AND email OPERATOR(kinds.<>) 'x@y';

CREATE FUNCTION kinds.longer(a text, b text) RETURNS text IMMUTABLE STRICT RETURN CASE WHEN length(b) > length(a) THEN b ELSE a END;
CREATE FUNCTION kinds.street(kinds.place) RETURNS text IMMUTABLE RETURN $1.street;
CREATE AGGREGATE kinds.longest(text) (SFUNC = kinds.longer, STYPE = text, COMBINEFUNC = kinds.longer, PARALLEL = SAFE);
CREATE AGGREGATE kinds.product(factor numeric) (SFUNC = numeric_mul, STYPE = numeric, INITCOND = 1, FINALFUNC = abs);
CREATE FUNCTION kinds.one_more(int8) RETURNS int8 RETURN $1 + 1;
CREATE AGGREGATE kinds.tally(*) (SFUNC = kinds.one_more, STYPE = int8, INITCOND = 0);
CREATE AGGREGATE kinds.collect(anycompatible) (SFUNC = array_append, STYPE = anycompatiblearray, INITCOND = '{}');
CREATE OPERATOR kinds.>>> (LEFTARG = text, RIGHTARG = text, FUNCTION = kinds.longer);
CREATE OPERATOR kinds.@@ (RIGHTARG = kinds.place, FUNCTION = kinds.street);
CREATE CAST (kinds.place AS text) WITH FUNCTION kinds.street AS ASSIGNMENT;
CREATE CAST (kinds.span AS numrange) WITH INOUT;
COMMENT ON AGGREGATE kinds.longest(text) IS 'The first of the longest';
COMMENT ON OPERATOR kinds.>>> (text, text) IS 'The longer';
COMMENT ON CAST (kinds.place AS text) IS 'Its street';
REVOKE ALL ON FUNCTION kinds.product(numeric) FROM PUBLIC;
CREATE VIEW kinds.digest AS
    SELECT kinds.longest(nick OPERATOR(kinds.>>>) 'x' ORDER BY id), kinds.tally(*), kinds.product(price) FILTER (WHERE id > 2),
        max(OPERATOR(kinds.@@) home), min((trip).origin::text), count(span::numrange)
    FROM kinds.people;

CREATE TABLE kinds.log (n int GENERATED BY DEFAULT AS IDENTITY PRIMARY KEY, note text, code kinds.code);
CREATE FUNCTION kinds.all_homes(least_id kinds.even DEFAULT 2) RETURNS SETOF kinds.homes STABLE
    BEGIN ATOMIC SELECT * FROM kinds.homes WHERE id >= least_id ORDER BY id; END;
CREATE FUNCTION kinds.count_people() RETURNS bigint RETURN (SELECT count(*) FROM kinds.people);
CREATE FUNCTION kinds.by_key() RETURNS TABLE (n int, note text) BEGIN ATOMIC SELECT l.n, l.note FROM kinds.log l GROUP BY l.n; END;
CREATE FUNCTION kinds.idle() RETURNS void BEGIN ATOMIC END;
CREATE PROCEDURE kinds.note(what text, INOUT made int DEFAULT NULL) BEGIN ATOMIC
    DELETE FROM kinds.log l USING kinds.people p WHERE l.n = p.id AND l.note = what;
    UPDATE kinds.log SET note = upper(note), code = DEFAULT WHERE n < made;
    INSERT INTO kinds.log (n, note) SELECT id, nick FROM kinds.people ON CONFLICT (n) DO UPDATE SET note = excluded.note WHERE log.n > 0;
    INSERT INTO kinds.log (note, code) VALUES (what, 'a'), ('more', DEFAULT) ON CONFLICT DO NOTHING;
    INSERT INTO kinds.log (note) VALUES (what) RETURNING n;
END;
COMMENT ON PROCEDURE kinds.note IS 'Writes';
CREATE FUNCTION kinds.rewrite(home kinds.place, codes kinds.codes) RETURNS SETOF kinds.log BEGIN ATOMIC
    INSERT INTO kinds.log DEFAULT VALUES;
    INSERT INTO kinds.log VALUES ('7', home.tags[1], codes[1]::text);
    WITH old AS (SELECT n FROM kinds.log) UPDATE kinds.log SET note = CASE WHEN old.n > 1 THEN 'x' END, code = 'b' FROM old;
    DELETE FROM kinds.log WHERE n IN (SELECT n FROM kinds.log) RETURNING *;
END;
CREATE FUNCTION kinds.first_note(least_n int) RETURNS text
    RETURN (WITH l AS (SELECT * FROM kinds.log) SELECT CASE WHEN n > least_n THEN note END FROM l UNION SELECT '( a )' ORDER BY 1 LIMIT 1);
CREATE FUNCTION kinds.floor_of(home kinds.place) RETURNS numeric RETURN home."Floor";
CREATE DOMAIN kinds.flag AS bool;
CREATE FUNCTION kinds.fits(kinds.place, int) RETURNS bool RETURN kinds.floor_of($1) = $2;
CREATE OPERATOR kinds.=== (LEFTARG = kinds.place, RIGHTARG = int, FUNCTION = kinds.fits);
CREATE AGGREGATE kinds.joined(VARIADIC int[]) (SFUNC = array_cat, STYPE = int[]);
CREATE VIEW kinds.renamed AS
    SELECT (home).*, (p).nick, NOT true::kinds.flag AS off, codes[1]::varchar AS plain, (SELECT kinds.joined(1, 2)),
        (trip).origin OPERATOR(kinds.===) ANY (SELECT 1) AS low
    FROM kinds.people p;
ALTER TYPE kinds.place RENAME ATTRIBUTE "Floor" TO "Level";
CREATE VIEW kinds.wholes AS
    SELECT to_json(ROW(l, 1)) AS nested, (SELECT to_json(s) FROM (SELECT u FROM (SELECT 1 UNION SELECT 2 ORDER BY 1) u) s) FROM kinds.log l;
-- Each of these needs the other.
CREATE TABLE kinds.quota (n int);
CREATE FUNCTION kinds.next_quota() RETURNS int RETURN (SELECT max(n) + 1 FROM kinds.quota);
ALTER TABLE kinds.quota ALTER n SET DEFAULT kinds.next_quota();
CREATE DOMAIN kinds.checked AS int;
CREATE FUNCTION kinds.accepts(kinds.checked) RETURNS bool LANGUAGE sql AS 'SELECT true';
ALTER DOMAIN kinds.checked ADD CHECK (VALUE IS NULL OR kinds.accepts(VALUE));

CREATE FUNCTION kinds.pass() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RETURN NEW; END $$;
CREATE TRIGGER instead INSTEAD OF INSERT OR UPDATE OR DELETE ON kinds.homes FOR EACH ROW EXECUTE FUNCTION kinds.pass();
CREATE TRIGGER around BEFORE UPDATE ON kinds.homes EXECUTE FUNCTION kinds.pass('x');
CREATE TRIGGER changes AFTER UPDATE ON kinds.log REFERENCING OLD TABLE AS "Before" NEW TABLE AS later EXECUTE FUNCTION kinds.pass();
CREATE TRIGGER same BEFORE UPDATE ON kinds.log FOR EACH ROW EXECUTE FUNCTION suppress_redundant_updates_trigger();
ALTER TABLE kinds.log ENABLE ALWAYS TRIGGER same;
COMMENT ON TRIGGER instead ON kinds.homes IS 'Ignores writes';
