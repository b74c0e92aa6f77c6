# Both accounts are empty, so T1 takes 10 from the first with a fee of 1 for the overdraft. Meanwhile T2 pays
# 20 into the second, and T3 prints a statement.
# Occurs if: sum1 = 0; print3 = (1, 0), (2, 20); c1 = COMMIT; c3 = COMMIT
# Then: T3's statement shows the deposit before the withdrawal, but the fee shows it after. Without T3, which
# only reads, the run would be serializable.

setup {
  CREATE TABLE accounts (id int PRIMARY KEY, balance int NOT NULL);
  INSERT INTO accounts VALUES (1, 0), (2, 0);
}
teardown { DROP TABLE accounts; }

session T1
setup { BEGIN; }
step sum1 { SELECT sum(balance) FROM accounts; }
step take1 { UPDATE accounts SET balance = -11 WHERE id = 1; }
step c1 { COMMIT; }

session T2
setup { BEGIN; }
step pay2 { UPDATE accounts SET balance = 20 WHERE id = 2; }
step c2 { COMMIT; }

session T3
setup { BEGIN; }
step print3 { SELECT id, balance FROM accounts ORDER BY id; }
step c3 { COMMIT; }

permutation sum1 pay2 c2 print3 c3 take1 c1
