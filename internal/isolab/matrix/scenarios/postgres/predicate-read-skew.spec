# T1 counts the bookings of room 7 and then reads the room's own tally. In between, T2 adds a booking and
# raises the tally.
# Occurs if: count1 = 1; tally1 = 2; c1 = COMMIT
# Then: T1 counted one booking against a tally of two, although the two always agreed.

setup {
  CREATE TABLE bookings (id int PRIMARY KEY, room int NOT NULL, guest text NOT NULL);
  CREATE TABLE rooms (id int PRIMARY KEY, booked int NOT NULL);
  INSERT INTO bookings VALUES (1, 7, 'Ann');
  INSERT INTO rooms VALUES (7, 1);
}
teardown { DROP TABLE bookings, rooms; }

session T1
setup { BEGIN; }
step count1 { SELECT count(*) FROM bookings WHERE room = 7; }
step tally1 { SELECT booked FROM rooms WHERE id = 7; }
step c1 { COMMIT; }

session T2
setup { BEGIN; }
step book2 { INSERT INTO bookings VALUES (2, 7, 'Bob'); }
step tally2 { UPDATE rooms SET booked = 2 WHERE id = 7; }
step c2 { COMMIT; }

permutation count1 book2 tally2 c2 tally1 c1
