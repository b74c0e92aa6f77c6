# booking.spec, repaired: each first writes the room's row, which turns the
# overlap into a conflict that every level sees.
#
# SELECT ... FOR UPDATE in its place would not do at SNAPSHOT: the second would
# get the lock, and still read from before the first one's booking.

setup {
  CREATE TABLE rooms (id int PRIMARY KEY, requests int NOT NULL);
  CREATE TABLE bookings (id serial PRIMARY KEY, room int REFERENCES rooms, starts int, ends int, guest text);
  INSERT INTO rooms VALUES (7, 0);
}
teardown { DROP TABLE bookings, rooms; }

session ann
setup { BEGIN; }
step a_claim  { UPDATE rooms SET requests = requests + 1 WHERE id = 7; }
step a_look   { SELECT count(*) FROM bookings WHERE room = 7 AND starts < 11 AND ends > 9; }
step a_book   { INSERT INTO bookings (room, starts, ends, guest) SELECT 7, 9, 11, 'Ann'
                WHERE NOT EXISTS (SELECT FROM bookings WHERE room = 7 AND starts < 11 AND ends > 9); }
step a_commit { COMMIT; }

session bob
setup { BEGIN; }
step b_claim  { UPDATE rooms SET requests = requests + 1 WHERE id = 7; }
step b_look   { SELECT count(*) FROM bookings WHERE room = 7 AND starts < 12 AND ends > 10; }
step b_book   { INSERT INTO bookings (room, starts, ends, guest) SELECT 7, 10, 12, 'Bob'
                WHERE NOT EXISTS (SELECT FROM bookings WHERE room = 7 AND starts < 12 AND ends > 10); }
step b_commit { COMMIT; }

permutation a_claim b_claim a_look a_book a_commit b_look b_book b_commit
