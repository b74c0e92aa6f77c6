# transfer.spec, repaired by optimistic locking: the write succeeds only if the
# row still has the version that was read.
#
# The application rolls back when that changes no row. A spec has no "if", so
# the step divides by the number of rows changed, and fails with 22012.
#
# READ UNCOMMITTED is safe here only because no transfer fails after its debit.

setup {
  CREATE TABLE accounts (name text PRIMARY KEY, balance int NOT NULL, version int NOT NULL DEFAULT 1);
  INSERT INTO accounts VALUES ('shared', 100), ('Ann', 0), ('Bob', 0);
}
teardown { DROP TABLE accounts; }

session ann
setup { BEGIN; }
step a_read   { SELECT set_config('app.balance', balance::text, true) AS balance,
                       set_config('app.version', version::text, true) AS version
                FROM accounts WHERE name = 'shared'; }
step a_debit  { WITH changed AS (
                  UPDATE accounts SET balance = current_setting('app.balance')::int - 30, version = version + 1
                  WHERE name = 'shared' AND version = current_setting('app.version')::int RETURNING 1)
                SELECT 1 / count(*) AS changed FROM changed; }
step a_credit { UPDATE accounts SET balance = balance + 30 WHERE name = 'Ann'; }
step a_commit { COMMIT; }

session bob
setup { BEGIN; }
step b_read   { SELECT set_config('app.balance', balance::text, true) AS balance,
                       set_config('app.version', version::text, true) AS version
                FROM accounts WHERE name = 'shared'; }
step b_debit  { WITH changed AS (
                  UPDATE accounts SET balance = current_setting('app.balance')::int - 50, version = version + 1
                  WHERE name = 'shared' AND version = current_setting('app.version')::int RETURNING 1)
                SELECT 1 / count(*) AS changed FROM changed; }
step b_credit { UPDATE accounts SET balance = balance + 50 WHERE name = 'Bob'; }
step b_commit { COMMIT; }

permutation a_read b_read a_debit a_credit a_commit b_debit b_credit b_commit
