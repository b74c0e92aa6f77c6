# A trip is booked in separate transactions, as a saga: take the last seat, charge
# the card, and, when the hotel turns out to be full, undo both by compensation.
#
# In the end nothing has changed, and every transaction is serializable. But each
# one commits, so another customer can find the flight sold out, and see a charge,
# for a trip that never happens. No isolation level hides that.

setup {
  CREATE TABLE flights (id int PRIMARY KEY, seats int NOT NULL);
  CREATE TABLE cards (id int PRIMARY KEY, charged int NOT NULL);
  INSERT INTO flights VALUES (1, 1);
  INSERT INTO cards VALUES (1, 0);
}
teardown { DROP TABLE flights, cards; }

session trip
step reserve { BEGIN; UPDATE flights SET seats = seats - 1 WHERE id = 1; COMMIT; }
step charge  { BEGIN; UPDATE cards SET charged = charged + 300 WHERE id = 1; COMMIT; }
step refund  { BEGIN; UPDATE cards SET charged = charged - 300 WHERE id = 1; COMMIT; }
step release { BEGIN; UPDATE flights SET seats = seats + 1 WHERE id = 1; COMMIT; }

session other
step look { BEGIN; SELECT seats, charged FROM flights, cards; COMMIT; }

permutation reserve charge look refund release
