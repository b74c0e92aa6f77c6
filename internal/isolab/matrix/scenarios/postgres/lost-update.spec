# Both read a balance of 100. T1 writes it back with 10 more, and T2 with 20 more.
# Occurs if: read1 = 100; read2 = 100; c1 = COMMIT; c2 = COMMIT
# Then: Both committed, but the balance is 120 and not 130: T2 overwrote T1's deposit without having seen it.

setup {
  CREATE TABLE accounts (id int PRIMARY KEY, balance int NOT NULL);
  INSERT INTO accounts VALUES (1, 100);
}
teardown { DROP TABLE accounts; }

session T1
setup { BEGIN; }
step read1 { SELECT balance FROM accounts WHERE id = 1; }
step write1 { UPDATE accounts SET balance = 110 WHERE id = 1; }
step c1 { COMMIT; }

session T2
setup { BEGIN; }
step read2 { SELECT balance FROM accounts WHERE id = 1; }
step write2 { UPDATE accounts SET balance = 120 WHERE id = 1; }
step c2 { COMMIT; }

permutation read1 read2 write1 write2 c1 c2
