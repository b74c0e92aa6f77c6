CREATE TABLE t (id int PRIMARY KEY, n numeric(6,2), s text, "Odd" boolean, at timestamptz, list int[], doc jsonb);
CREATE TABLE u (id int, note varchar(10));
