# on-call.spec, repaired: each doctor locks the rows that the decision rests on.
# The second then waits, and sees that the first has left or is aborted.

setup {
  CREATE TABLE doctors (name text PRIMARY KEY, on_call bool NOT NULL);
  INSERT INTO doctors VALUES ('Alice', true), ('Bob', true);
}
teardown { DROP TABLE doctors; }

session alice
step a_begin  { BEGIN; }
step a_look   { SELECT name FROM doctors WHERE on_call ORDER BY name FOR UPDATE; }
step a_leave  { UPDATE doctors SET on_call = false
                WHERE name = 'Alice' AND (SELECT count(*) FROM doctors WHERE on_call) > 1; }
step a_commit { COMMIT; }

session bob
step b_begin  { BEGIN; }
step b_look   { SELECT name FROM doctors WHERE on_call ORDER BY name FOR UPDATE; }
step b_leave  { UPDATE doctors SET on_call = false
                WHERE name = 'Bob' AND (SELECT count(*) FROM doctors WHERE on_call) > 1; }
step b_commit { COMMIT; }

permutation a_begin b_begin a_look b_look a_leave a_commit b_leave b_commit
