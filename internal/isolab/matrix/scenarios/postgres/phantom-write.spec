# T1 lists the guests of room 7 to warn them, and then cancels the room's bookings. In between, T2 books the
# room.
# Occurs if: list1 = Ann; cancel1 = DELETE 2; c1 = COMMIT
# Then: T1 listed one booking and deleted two: its write met a phantom that its read had not seen.

setup {
  CREATE TABLE bookings (id int PRIMARY KEY, room int NOT NULL, guest text NOT NULL);
  INSERT INTO bookings VALUES (1, 7, 'Ann');
}
teardown { DROP TABLE bookings; }

session T1
setup { BEGIN; }
step list1 { SELECT guest FROM bookings WHERE room = 7; }
step cancel1 { DELETE FROM bookings WHERE room = 7; }
step c1 { COMMIT; }

session T2
setup { BEGIN; }
step book2 { INSERT INTO bookings VALUES (2, 7, 'Bob'); }
step c2 { COMMIT; }

permutation list1 book2 c2 cancel1 c1
