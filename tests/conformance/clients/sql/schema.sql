-- A database with every type, constraint and kind of index that txdb has.

CREATE SCHEMA shop;
CREATE SCHEMA "Odd Schema";
COMMENT ON SCHEMA shop IS 'what is sold';

CREATE TYPE mood AS ENUM ('sad', 'ok', 'it''s great');
ALTER TYPE mood ADD VALUE 'meh' BEFORE 'ok';
CREATE TYPE shop.state AS ENUM ('new', 'paid', 'sent');
CREATE TYPE nothing AS ENUM ();
COMMENT ON TYPE mood IS 'how it went';

CREATE TABLE scalars (
    id int PRIMARY KEY, b bool, i2 smallint, i8 bigint, f4 real, f8 double precision, n numeric, n52 numeric(5, 2),
    n3 numeric(3), t text, v varchar, v9 varchar(9), c char, c4 char(4), bp bpchar, raw bytea, d date, tm time, tm2 time(2),
    ts timestamp, ts0 timestamp(0), tz timestamptz, tz3 timestamptz(3), iv interval, iv3 interval(3),
    ivym interval year to month, ivds interval day to second(1), u uuid, j json, jb jsonb, m mood, o oid, nm name, ch "char"
);
INSERT INTO scalars VALUES
    (1, true, -32768, -9223372036854775808, 1.17549435e-38, 0.1, 12345678901234567890.000000001, 999.99, -999,
     E'tab\tline\nslash\\ é 😀', '', 'nine char', 'x', 'ab', 'pad  ', '\x00ff5c', '0044-03-15 BC', '24:00', '01:02:03.456',
     '1999-12-31 23:59:59.999999', '2020-02-29 12:00:00.6', '2021-03-28 02:30+05:30', 'infinity',
     '-1 year 2 mons -3 days 04:05:06.789', '1.23456 s', '14 months', '1 day 0:0:1.26',
     'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', '{"b": 1,  "a": [1.50, null]}', '{"b": 1, "a": [1.50, "\u00e9"]}', 'it''s great',
     4294967295, 'a name', 'z');
INSERT INTO scalars (id, f4, f8, n, d, ts, t) VALUES (2, 'NaN', '-Infinity', 'NaN', '-infinity', 'infinity', '\.'), (3, '-0', 1e308, 0.000, NULL, NULL, '\N');

CREATE TABLE arrays (
    id int PRIMARY KEY, b bool[], i2 smallint[], i4 int[], i8 bigint[], f4 real[], f8 float8[], n numeric(4, 1)[], t text[],
    v varchar(3)[], c char(2)[], raw bytea[], d date[], tm time[], ts timestamp[], tz timestamptz[], iv interval[], u uuid[],
    j json[], jb jsonb[], m mood[]
);
INSERT INTO arrays VALUES
    (1, '{t,NULL}', '{}', '[0:1][2:3]={{1,2},{3,4}}', '{9223372036854775807}', '{1.5}', '{NaN}', '{1.25}',
     ARRAY['a b', '', 'NULL', NULL, '"\{}'], '{abc}', '{a}', '{"\\x01"}', '{2020-01-01}', '{12:00}', '{"2020-01-01 01:00"}',
     '{"2020-01-01 01:00+01"}', '{"1 day"}', '{a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11}', '{"{\"a\": 1}"}', '{"[1, 2]"}', '{sad,meh}');

CREATE TABLE hosts (address inet PRIMARY KEY, network cidr, peers inet[], opens timetz(1) DEFAULT CURRENT_TIME, probe jsonpath CHECK (probe::text <> '$'));
INSERT INTO hosts VALUES ('10.1.2.3/8', '2001:db8::/32', '{::1}', '09:30:00.25+05:30', 'strict $.a[*] ? (@ > 1)');
CREATE INDEX ON hosts (network, opens);
CREATE VIEW cards AS
    SELECT JSON_OBJECT('at': address, 'in': network ABSENT ON NULL) AS card, JSON_ARRAY(1, peers RETURNING jsonb) AS list, probe::text IS JSON OBJECT AS odd
    FROM hosts WHERE address << '10/7' AND '{}'::jsonb @? probe;

CREATE SEQUENCE plain;
CREATE SEQUENCE shop.countdown AS smallint INCREMENT -3 MINVALUE -100 MAXVALUE 50 START 20 CYCLE;
CREATE UNLOGGED SEQUENCE cached AS integer CACHE 10;
SELECT nextval('shop.countdown'), nextval('shop.countdown'), setval('plain', 41, false);
COMMENT ON SEQUENCE plain IS 'counts';

CREATE TABLE defaults (
    id smallserial PRIMARY KEY, big bigserial, next bigint DEFAULT nextval('plain'), neg int DEFAULT -1, wide bigint DEFAULT 5000000000,
    quoted int DEFAULT '7', n numeric(6, 2) DEFAULT 1.50, f float8 DEFAULT 0.5, t text DEFAULT 'it''s', v varchar(5) DEFAULT 'v',
    c char(3) DEFAULT '', b bool DEFAULT false, d date DEFAULT CURRENT_DATE, fixed date DEFAULT '2001-02-03',
    at timestamptz DEFAULT now(), stamp timestamp DEFAULT CURRENT_TIMESTAMP, ms timestamptz DEFAULT CURRENT_TIMESTAMP(3),
    utc timestamp DEFAULT (now() AT TIME ZONE 'utc'), later timestamptz DEFAULT now() + interval '1 hour',
    u uuid DEFAULT gen_random_uuid(), jb jsonb DEFAULT '{}', tags text[] DEFAULT '{}', list int[] DEFAULT ARRAY[1, 2],
    m mood DEFAULT 'ok', who name DEFAULT CURRENT_USER, sum int DEFAULT 1 + 2 * 3, nothing text DEFAULT NULL, raw bytea DEFAULT '\x01'
);

CREATE TABLE shop.customers (
    id bigint GENERATED ALWAYS AS IDENTITY (START 100 INCREMENT 5) PRIMARY KEY,
    email varchar(80) NOT NULL UNIQUE CHECK (email LIKE '%@%'),
    name text NOT NULL,
    gone int,
    referrer bigint REFERENCES shop.customers ON DELETE SET NULL,
    lowered text GENERATED ALWAYS AS (lower(name)) STORED,
    CONSTRAINT short_name CHECK (length(name) BETWEEN 1 AND 40 AND name <> ALL (ARRAY['root', 'admin']))
) WITH (fillfactor = 70);
ALTER TABLE shop.customers DROP COLUMN gone;
INSERT INTO shop.customers (email, name, referrer) VALUES ('a@example.com', 'Ann', NULL), ('b@example.com', 'Bo', 100);
ALTER TABLE shop.customers ADD COLUMN level int NOT NULL DEFAULT 1;
COMMENT ON TABLE shop.customers IS 'people who buy';
COMMENT ON COLUMN shop.customers.email IS 'where to write';
COMMENT ON CONSTRAINT short_name ON shop.customers IS 'fits a label';

CREATE TABLE shop.orders (
    id int GENERATED BY DEFAULT AS IDENTITY,
    region char(2),
    customer bigint NOT NULL REFERENCES shop.customers ON UPDATE CASCADE ON DELETE RESTRICT,
    state shop.state NOT NULL DEFAULT 'new',
    kind varchar(8) CHECK (kind IN ('web', 'phone')),
    total numeric(10, 2) CHECK (total >= 0),
    placed timestamp,
    extra jsonb,
    slot int,
    PRIMARY KEY (region, id),
    CONSTRAINT one_slot UNIQUE (slot) DEFERRABLE INITIALLY DEFERRED,
    UNIQUE NULLS NOT DISTINCT (customer, placed) INCLUDE (total),
    CHECK (CASE state WHEN 'new' THEN true ELSE total IS NOT NULL END)
);
INSERT INTO shop.orders (region, customer, total, placed) VALUES ('eu', 100, 9.5, '2024-01-01'), ('us', 105, 20, '2024-01-02');
CREATE INDEX ON shop.orders (customer);
CREATE INDEX orders_recent ON shop.orders (placed DESC, total NULLS FIRST, id DESC NULLS LAST);
CREATE INDEX orders_open ON shop.orders (placed) INCLUDE (total, kind) WHERE state <> 'sent' AND total > 0;
CREATE INDEX ON shop.orders ((extra ->> 'tag'), (total * 2), date_trunc('day', placed), (id::text), coalesce(slot, 0));
CREATE UNIQUE INDEX customers_email ON shop.customers (lower(email)) NULLS NOT DISTINCT;
CREATE INDEX customers_like ON shop.customers (email varchar_pattern_ops, name text_pattern_ops DESC);
COMMENT ON INDEX shop.orders_recent IS 'for the front page';

CREATE TABLE shop.lines (
    region char(2) DEFAULT 'eu', "order" int DEFAULT 1, item text COLLATE "C", quantity int, buyer varchar(80),
    FOREIGN KEY (region, "order") REFERENCES shop.orders MATCH FULL ON DELETE CASCADE DEFERRABLE,
    CONSTRAINT fallback FOREIGN KEY ("order", region) REFERENCES shop.orders (id, region) ON UPDATE SET DEFAULT ON DELETE SET NULL ("order")
);
INSERT INTO shop.lines VALUES ('eu', 1, 'pen', -2, 'nobody');
ALTER TABLE shop.lines ADD CONSTRAINT positive CHECK (quantity > 0) NOT VALID;
ALTER TABLE shop.lines ADD FOREIGN KEY (buyer) REFERENCES shop.customers (email) DEFERRABLE INITIALLY DEFERRED NOT VALID;
CREATE INDEX ON shop.lines (item, buyer COLLATE "POSIX") WITH (fillfactor = 80);
CREATE SEQUENCE shop.line_numbers OWNED BY shop.lines.quantity;

CREATE UNLOGGED TABLE "Odd Schema"."Mixed ""Case""" ("select" serial PRIMARY KEY, "a b" text UNIQUE, "é" int CHECK ("é" <> 0));
INSERT INTO "Odd Schema"."Mixed ""Case""" ("a b") VALUES ('x');
CREATE TABLE bare ();
CREATE TABLE hen (id int PRIMARY KEY WITH (fillfactor = 90), egg int);
CREATE TABLE egg (id int PRIMARY KEY, hen int REFERENCES hen);
ALTER TABLE hen ADD FOREIGN KEY (egg) REFERENCES egg;

CREATE VIEW shop.spending AS
    SELECT c.id, c.name, count(o.id) AS orders, coalesce(sum(o.total) FILTER (WHERE o.state <> 'new'), 0) AS paid
    FROM shop.customers c LEFT JOIN shop.orders o ON o.customer = c.id GROUP BY c.id HAVING count(*) > 0;
CREATE VIEW best (who, place) AS
    SELECT name, rank() OVER (ORDER BY paid DESC) FROM shop.spending WHERE id IN (SELECT customer FROM shop.orders) ORDER BY 2 LIMIT 10;
CREATE VIEW chain AS
    WITH RECURSIVE up AS (
        SELECT id, referrer, 0 AS depth FROM shop.customers
        UNION ALL SELECT c.id, c.referrer, depth + 1 FROM up JOIN shop.customers c ON c.id = up.referrer
    ) SELECT DISTINCT ON (id) id, depth, CASE WHEN depth > 0 THEN 'far' ELSE 'near' END AS reach FROM up ORDER BY id, depth DESC;
CREATE VIEW constants AS SELECT 1 AS one, 'x' AS letter, NULL::date AS day, ARRAY[1.5] AS list, 'sad'::mood AS m;
COMMENT ON VIEW best IS 'the top ten';
COMMENT ON COLUMN best.who IS 'a name';

CREATE SCHEMA routines;
CREATE TYPE routines.rounding AS ENUM ('up', 'down');
CREATE FUNCTION routines.rounded(amount numeric, way routines.rounding DEFAULT 'up') RETURNS numeric
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE COST 2
    AS $$ SELECT CASE way WHEN 'up' THEN ceil(amount) ELSE floor(amount) END $$;
COMMENT ON FUNCTION routines.rounded IS 'To a whole number';
CREATE TABLE routines.fees (amount numeric DEFAULT routines.rounded(1.5) CHECK (amount = routines.rounded(amount, way => 'down')));
INSERT INTO routines.fees VALUES (DEFAULT), (7);
CREATE FUNCTION routines.fees_over(VARIADIC limits numeric[]) RETURNS TABLE (fee numeric, "Over" numeric)
    LANGUAGE plpgsql STABLE SECURITY DEFINER ROWS 5 SET search_path = routines, pg_temp SET work_mem = '1MB'
    AS $body$ BEGIN RETURN QUERY SELECT amount, l FROM fees, unnest(limits) l WHERE amount > l AND $$'$$ <> ''; END $body$;
REVOKE ALL ON FUNCTION routines.fees_over FROM PUBLIC;
CREATE VIEW routines.high_fees AS SELECT fee FROM routines.fees_over(VARIADIC '{5}');
CREATE PROCEDURE routines.charge(amount numeric, INOUT count bigint, OUT total numeric) LANGUAGE sql
    AS $$ INSERT INTO routines.fees VALUES (amount); SELECT count(*), sum(f.amount) FROM routines.fees f $$;
CREATE FUNCTION routines.doubled() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN NEW.amount := 2 * NEW.amount; RETURN NEW; END $$;
CREATE TRIGGER doubled BEFORE INSERT OR UPDATE OF amount ON routines.fees FOR EACH ROW WHEN (NEW.amount > 1)
    EXECUTE FUNCTION routines.doubled('it''s', 2);
CREATE CONSTRAINT TRIGGER "Late" AFTER UPDATE ON routines.fees DEFERRABLE FOR EACH ROW WHEN (OLD.* IS DISTINCT FROM NEW.*)
    EXECUTE FUNCTION routines.doubled();
ALTER TABLE routines.fees DISABLE TRIGGER "Late";
COMMENT ON TRIGGER doubled ON routines.fees IS 'Twice';
