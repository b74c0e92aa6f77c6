# Ann moves 30 and Bob 50 out of a shared account. As an ORM would, each reads
# the balance into a variable, subtracts, and writes the result back.
#
# At read committed the second write hides the first, and money appears from
# nowhere. transfer-fixed.spec and transfer-optimistic.spec repair it.

setup {
  CREATE TABLE accounts (name text PRIMARY KEY, balance int NOT NULL);
  INSERT INTO accounts VALUES ('shared', 100), ('Ann', 0), ('Bob', 0);
}
teardown { DROP TABLE accounts; }

session ann
setup { BEGIN; }
step a_read   { SELECT balance FROM accounts WHERE name = 'shared'; } into balance
step a_debit  { UPDATE accounts SET balance = :balance - 30 WHERE name = 'shared'; }
step a_credit { UPDATE accounts SET balance = balance + 30 WHERE name = 'Ann'; }
step a_commit { COMMIT; }

session bob
setup { BEGIN; }
step b_read   { SELECT balance FROM accounts WHERE name = 'shared'; } into balance
step b_debit  { UPDATE accounts SET balance = :balance - 50 WHERE name = 'shared'; }
step b_credit { UPDATE accounts SET balance = balance + 50 WHERE name = 'Bob'; }
step b_commit { COMMIT; }

permutation a_read b_read a_debit a_credit a_commit b_debit b_credit b_commit
