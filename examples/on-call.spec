# At least one doctor must stay on call. Alice and Bob both feel ill, and each
# goes home if the other is still there.
#
# They change different rows, so no write conflicts, and even a snapshot lets
# both leave. This is write skew. on-call-fixed.spec repairs it.

setup {
  CREATE TABLE doctors (name text PRIMARY KEY, on_call bool NOT NULL);
  INSERT INTO doctors VALUES ('Alice', true), ('Bob', true);
}
teardown { DROP TABLE doctors; }

session alice
step a_begin  { BEGIN; }
step a_look   { SELECT count(*) FROM doctors WHERE on_call; }
step a_leave  { UPDATE doctors SET on_call = false
                WHERE name = 'Alice' AND (SELECT count(*) FROM doctors WHERE on_call) > 1; }
step a_commit { COMMIT; }

session bob
step b_begin  { BEGIN; }
step b_look   { SELECT count(*) FROM doctors WHERE on_call; }
step b_leave  { UPDATE doctors SET on_call = false
                WHERE name = 'Bob' AND (SELECT count(*) FROM doctors WHERE on_call) > 1; }
step b_commit { COMMIT; }

permutation a_begin b_begin a_look b_look a_leave b_leave a_commit b_commit
