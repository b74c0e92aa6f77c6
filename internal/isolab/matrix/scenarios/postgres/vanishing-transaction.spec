# T1 sets both accounts to 110, and then T2 sets both to 120. T3 reads both while T2 is half done.
# Occurs if: first3 = 120; second3 = 110; c2 = COMMIT; c3 = COMMIT
# Then: T3 saw T2 in account 1, but in account 2 T2 had vanished and T1's older value showed.

setup {
  CREATE TABLE accounts (id int PRIMARY KEY, balance int NOT NULL);
  INSERT INTO accounts VALUES (1, 100), (2, 100);
}
teardown { DROP TABLE accounts; }

session T1
setup { BEGIN; }
step both1 { UPDATE accounts SET balance = 110; }
step c1 { COMMIT; }

session T2
setup { BEGIN; }
step first2 { UPDATE accounts SET balance = 120 WHERE id = 1; }
step second2 { UPDATE accounts SET balance = 120 WHERE id = 2; }
step c2 { COMMIT; }

session T3
setup { BEGIN; }
step first3 { SELECT balance FROM accounts WHERE id = 1; }
step second3 { SELECT balance FROM accounts WHERE id = 2; }
step c3 { COMMIT; }

permutation both1 c1 first2 first3 second3 second2 c2 c3
