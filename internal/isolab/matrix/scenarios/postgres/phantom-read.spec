# T1 lists the guests of room 7 twice. In between, T2 books the room.
# Occurs if: list1 = no rows; again1 = Bob; c1 = COMMIT
# Then: The same query found nobody and then Bob: a phantom appeared within T1.

setup {
  CREATE TABLE bookings (id int PRIMARY KEY, room int NOT NULL, guest text NOT NULL);
  INSERT INTO bookings VALUES (1, 5, 'Ann');
}
teardown { DROP TABLE bookings; }

session T1
setup { BEGIN; }
step list1 { SELECT guest FROM bookings WHERE room = 7; }
step again1 { SELECT guest FROM bookings WHERE room = 7; }
step c1 { COMMIT; }

session T2
setup { BEGIN; }
step book2 { INSERT INTO bookings VALUES (2, 7, 'Bob'); }
step c2 { COMMIT; }

permutation list1 book2 c2 again1 c1
