# A trip is booked as a saga, while the customer cancels it. Each step records its
# compensation in its own commit, so a step that races with the cancellation is
# either undone or refused, and the trip ends up whole or not at all.
#
# Put "COMMIT; BEGIN;" between an UPDATE and its txdb_saga_step, and the lab finds
# an order in which the card stays charged. This spec needs txdb.

setup {
  CREATE TABLE flights (id int PRIMARY KEY, seats int NOT NULL);
  CREATE TABLE cards (id int PRIMARY KEY, charged int NOT NULL);
  CREATE TABLE trips (name text PRIMARY KEY);
  INSERT INTO flights VALUES (1, 1);
  INSERT INTO cards VALUES (1, 0);
  SELECT txdb_saga_begin('trip', '1 hour');
  UPDATE flights SET seats = seats - 1 WHERE id = 1;
  SELECT txdb_saga_step('trip', 'UPDATE flights SET seats = seats + 1 WHERE id = $1', 1);
}

invariant { SELECT (seats, charged, (SELECT count(*) FROM trips)) IN ((0, 300, 1), (1, 0, 0)) FROM flights, cards; }
invariant { SELECT name FROM txdb_sagas; }

session trip
step charge {
  BEGIN;
  UPDATE cards SET charged = charged + 300 WHERE id = 1;
  SELECT txdb_saga_step('trip', 'UPDATE cards SET charged = charged - $2 WHERE id = $1', 1, 300);
}
step charged   { COMMIT; }
step confirm   { BEGIN; INSERT INTO trips VALUES ('trip'); SELECT txdb_saga_finish('trip'); }
step confirmed { COMMIT; }

session customer
step cancel    { BEGIN; SELECT txdb_saga_abort(name) FROM txdb_sagas WHERE name = 'trip'; }
step cancelled { COMMIT; }
