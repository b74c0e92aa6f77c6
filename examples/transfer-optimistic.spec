# transfer.spec, repaired by optimistic locking: the write succeeds only if the
# row still has the version that was read. Otherwise the request rolls back.
#
# READ UNCOMMITTED is safe here only because no transfer fails after its debit.

setup {
  CREATE TABLE accounts (name text PRIMARY KEY, balance int NOT NULL, version int NOT NULL DEFAULT 1);
  INSERT INTO accounts VALUES ('shared', 100), ('Ann', 0), ('Bob', 0);
}
teardown { DROP TABLE accounts; }

session ann
setup { BEGIN; }
step a_read   { SELECT balance, version FROM accounts WHERE name = 'shared'; } into balance, version
step a_debit  { UPDATE accounts SET balance = :balance - 30, version = version + 1
                WHERE name = 'shared' AND version = :version; } into changed
step a_credit if { :changed = 1 } { UPDATE accounts SET balance = balance + 30 WHERE name = 'Ann'; }
step a_undo   if { :changed = 0 } { ROLLBACK; }
step a_commit if { :changed IS DISTINCT FROM 0 } { COMMIT; }

session bob
setup { BEGIN; }
step b_read   { SELECT balance, version FROM accounts WHERE name = 'shared'; } into balance, version
step b_debit  { UPDATE accounts SET balance = :balance - 50, version = version + 1
                WHERE name = 'shared' AND version = :version; } into changed
step b_credit if { :changed = 1 } { UPDATE accounts SET balance = balance + 50 WHERE name = 'Bob'; }
step b_undo   if { :changed = 0 } { ROLLBACK; }
step b_commit if { :changed IS DISTINCT FROM 0 } { COMMIT; }

permutation a_read b_read a_debit a_credit a_undo a_commit b_debit b_credit b_undo b_commit
