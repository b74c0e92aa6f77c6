# Two accounts may be overdrawn as long as their sum is not. Each transaction checks the sum, and takes 150
# from a different account.
# Occurs if: sum1 = 200; sum2 = 200; c1 = COMMIT; c2 = COMMIT
# Then: The sum is now -100: each saw enough money, and changed a row that the other had relied on.

setup {
  CREATE TABLE accounts (id int PRIMARY KEY, balance int NOT NULL);
  INSERT INTO accounts VALUES (1, 100), (2, 100);
}
teardown { DROP TABLE accounts; }

session T1
setup { BEGIN; }
step sum1 { SELECT sum(balance) FROM accounts WHERE id IN (1, 2); }
step take1 { UPDATE accounts SET balance = -50 WHERE id = 1; }
step c1 { COMMIT; }

session T2
setup { BEGIN; }
step sum2 { SELECT sum(balance) FROM accounts WHERE id IN (1, 2); }
step take2 { UPDATE accounts SET balance = -50 WHERE id = 2; }
step c2 { COMMIT; }

permutation sum1 sum2 take1 take2 c1 c2
