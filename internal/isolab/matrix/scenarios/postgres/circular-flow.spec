# Each transaction changes one account and then reads the other's.
# Occurs if: read1 = 220; read2 = 110; c1 = COMMIT; c2 = COMMIT
# Then: Each read what the other wrote, so each would have to come after the other.

setup {
  CREATE TABLE accounts (id int PRIMARY KEY, balance int NOT NULL);
  INSERT INTO accounts VALUES (1, 100), (2, 100);
}
teardown { DROP TABLE accounts; }

session T1
setup { BEGIN; }
step write1 { UPDATE accounts SET balance = 110 WHERE id = 1; }
step read1 { SELECT balance FROM accounts WHERE id = 2; }
step c1 { COMMIT; }

session T2
setup { BEGIN; }
step write2 { UPDATE accounts SET balance = 220 WHERE id = 2; }
step read2 { SELECT balance FROM accounts WHERE id = 1; }
step c2 { COMMIT; }

permutation write1 write2 read1 read2 c1 c2
