# T1 reads a balance twice. In between, T2 changes it and commits.
# Occurs if: read1 = 100; again1 = 70; c1 = COMMIT
# Then: T1 read the same row twice, and got 100 and then 70.

setup {
  CREATE TABLE accounts (id int PRIMARY KEY, balance int NOT NULL);
  INSERT INTO accounts VALUES (1, 100);
}
teardown { DROP TABLE accounts; }

session T1
setup { BEGIN; }
step read1 { SELECT balance FROM accounts WHERE id = 1; }
step again1 { SELECT balance FROM accounts WHERE id = 1; }
step c1 { COMMIT; }

session T2
setup { BEGIN; }
step write2 { UPDATE accounts SET balance = 70 WHERE id = 1; }
step c2 { COMMIT; }

permutation read1 write2 c2 again1 c1
