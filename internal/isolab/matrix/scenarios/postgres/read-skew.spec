# Two accounts hold 200 between them. T1 reads one and then the other. In between, T2 moves 30 across.
# Occurs if: first1 = 100; second1 = 130; c1 = COMMIT
# Then: T1 counted 230 where there was always 200: it read one account before the transfer and the other
# after.

setup {
  CREATE TABLE accounts (id int PRIMARY KEY, balance int NOT NULL);
  INSERT INTO accounts VALUES (1, 100), (2, 100);
}
teardown { DROP TABLE accounts; }

session T1
setup { BEGIN; }
step first1 { SELECT balance FROM accounts WHERE id = 1; }
step second1 { SELECT balance FROM accounts WHERE id = 2; }
step c1 { COMMIT; }

session T2
setup { BEGIN; }
step debit2 { UPDATE accounts SET balance = 70 WHERE id = 1; }
step credit2 { UPDATE accounts SET balance = 130 WHERE id = 2; }
step c2 { COMMIT; }

permutation first1 debit2 credit2 c2 second1 c1
