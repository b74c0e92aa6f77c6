-- The tables of every script in this folder.

CREATE TABLE regions (id int PRIMARY KEY, name text);
INSERT INTO regions SELECT g, 'region ' || g FROM generate_series(1, 5) g;

CREATE TABLE customers (id int PRIMARY KEY, region int, name text, email text, age int);
INSERT INTO customers SELECT g, 1 + g % 5, 'name ' || g, 'User' || g || '@example.com', 20 + g % 50 FROM generate_series(1, 500) g;
CREATE INDEX customers_name ON customers (name) INCLUDE (age);
CREATE UNIQUE INDEX customers_email ON customers (lower(email));

CREATE TABLE orders (id int PRIMARY KEY, customer int NOT NULL, day int NOT NULL, state text, total int, quantity int);
INSERT INTO orders
SELECT g, 1 + g % 500, g / 10, CASE g % 100 WHEN 0 THEN 'new' WHEN 1 THEN 'packed' ELSE 'sent' END, nullif(g % 1000, 0), g % 4
FROM generate_series(1, 2000) g;
CREATE INDEX orders_customer_day ON orders (customer, day);
CREATE INDEX orders_total ON orders (total);
CREATE INDEX orders_open ON orders (day) WHERE state IN ('new', 'packed');

CREATE TABLE posts (id int PRIMARY KEY, tags int[], doc jsonb, author int);
INSERT INTO posts SELECT g, ARRAY[0, g], jsonb_build_object('n', g), g % 100 FROM generate_series(1, 2000) g;
CREATE INDEX posts_tags ON posts USING gin (tags);
CREATE INDEX posts_doc ON posts USING gin (doc) WHERE author > 0;
CREATE INDEX posts_author ON posts USING hash (author);

-- A table with no key and no index.
CREATE TABLE picks (n int);
INSERT INTO picks VALUES (1), (2), (3);

-- The division fails on the rows that the view leaves out.
CREATE VIEW prices AS SELECT id, total / quantity AS price FROM orders WHERE quantity <> 0;

ANALYZE;
