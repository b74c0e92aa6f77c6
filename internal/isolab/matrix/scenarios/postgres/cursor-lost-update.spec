# T1 fetches a balance through a cursor and writes it back with 10 more. In between, T2 adds 20.
# Occurs if: fetch1 = 100; c1 = COMMIT; c2 = COMMIT; accounts = (1, 110)
# Then: The balance is 110 and not 130: T2 changed the row under T1's cursor, and T1 overwrote that.

setup {
  CREATE TABLE accounts (id int PRIMARY KEY, balance int NOT NULL);
  INSERT INTO accounts VALUES (1, 100);
}
teardown { DROP TABLE accounts; }

session T1
setup { BEGIN; }
step fetch1 { DECLARE one CURSOR FOR SELECT balance FROM accounts WHERE id = 1; FETCH one; }
step write1 { UPDATE accounts SET balance = 110 WHERE id = 1; }
step c1 { COMMIT; }

session T2
setup { BEGIN; }
step add2 { UPDATE accounts SET balance = balance + 20 WHERE id = 1; }
step c2 { COMMIT; }

permutation fetch1 add2 c2 write1 c1
