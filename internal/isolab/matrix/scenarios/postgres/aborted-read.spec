# T1 changes a balance and rolls back. T2 reads the balance in between.
# Occurs if: read2 = 900; c2 = COMMIT
# Then: T2 read 900, a balance that T1 rolled back and that never existed.

setup {
  CREATE TABLE accounts (id int PRIMARY KEY, balance int NOT NULL);
  INSERT INTO accounts VALUES (1, 100);
}
teardown { DROP TABLE accounts; }

session T1
setup { BEGIN; }
step write1 { UPDATE accounts SET balance = 900 WHERE id = 1; }
step undo1 { ROLLBACK; }

session T2
setup { BEGIN; }
step read2 { SELECT balance FROM accounts WHERE id = 1; }
step c2 { COMMIT; }

permutation write1 read2 undo1 c2
