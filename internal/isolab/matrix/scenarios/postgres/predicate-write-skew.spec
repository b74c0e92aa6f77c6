# Each transaction checks that room 7 is free, and books it.
# Occurs if: free1 = 0; free2 = 0; c1 = COMMIT; c2 = COMMIT
# Then: The room is booked twice: each relied on the absence of the row that the other inserted.

setup {
  CREATE TABLE bookings (id int PRIMARY KEY, room int NOT NULL, guest text NOT NULL);
}
teardown { DROP TABLE bookings; }

session T1
setup { BEGIN; }
step free1 { SELECT count(*) FROM bookings WHERE room = 7; }
step book1 { INSERT INTO bookings VALUES (1, 7, 'Ann'); }
step c1 { COMMIT; }

session T2
setup { BEGIN; }
step free2 { SELECT count(*) FROM bookings WHERE room = 7; }
step book2 { INSERT INTO bookings VALUES (2, 7, 'Bob'); }
step c2 { COMMIT; }

permutation free1 free2 book1 book2 c1 c2
