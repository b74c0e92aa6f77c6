# Ann wants room 7 from 9 to 11, and Bob from 10 to 12. Each books it unless
# another booking overlaps.
#
# Each relies on a row that is not there, so there is nothing to lock, and only
# the serializable levels notice. booking-fixed.spec repairs it.

setup {
  CREATE TABLE rooms (id int PRIMARY KEY);
  CREATE TABLE bookings (id serial PRIMARY KEY, room int REFERENCES rooms, starts int, ends int, guest text);
  INSERT INTO rooms VALUES (7);
}
teardown { DROP TABLE bookings, rooms; }

session ann
setup { BEGIN; }
step a_look   { SELECT count(*) FROM bookings WHERE room = 7 AND starts < 11 AND ends > 9; }
step a_book   { INSERT INTO bookings (room, starts, ends, guest) SELECT 7, 9, 11, 'Ann'
                WHERE NOT EXISTS (SELECT FROM bookings WHERE room = 7 AND starts < 11 AND ends > 9); }
step a_commit { COMMIT; }

session bob
setup { BEGIN; }
step b_look   { SELECT count(*) FROM bookings WHERE room = 7 AND starts < 12 AND ends > 10; }
step b_book   { INSERT INTO bookings (room, starts, ends, guest) SELECT 7, 10, 12, 'Bob'
                WHERE NOT EXISTS (SELECT FROM bookings WHERE room = 7 AND starts < 12 AND ends > 10); }
step b_commit { COMMIT; }

permutation a_look b_look a_book b_book a_commit b_commit
