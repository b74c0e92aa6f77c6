# T1 changes a balance twice before it commits. T2 reads the balance in between.
# Occurs if: read2 = 900; c1 = COMMIT; c2 = COMMIT
# Then: T2 read 900, a draft that T1 replaced before it committed.

setup {
  CREATE TABLE accounts (id int PRIMARY KEY, balance int NOT NULL);
  INSERT INTO accounts VALUES (1, 100);
}
teardown { DROP TABLE accounts; }

session T1
setup { BEGIN; }
step draft1 { UPDATE accounts SET balance = 900 WHERE id = 1; }
step final1 { UPDATE accounts SET balance = 110 WHERE id = 1; }
step c1 { COMMIT; }

session T2
setup { BEGIN; }
step read2 { SELECT balance FROM accounts WHERE id = 1; }
step c2 { COMMIT; }

permutation draft1 read2 final1 c1 c2
