# Get or create, twice at once. A unique index settles who creates the row, and
# the loser reads it. Both must end up with the same one.

setup {
  CREATE TABLE users (id serial PRIMARY KEY, email text NOT NULL UNIQUE);
}

invariant { SELECT :first.id = id AND :second.id = id FROM users; }

session first
step f_get    { SELECT id FROM users WHERE email = 'ann@example.org'; } into id
step f_create if { :id IS NULL }
              { INSERT INTO users (email) VALUES ('ann@example.org') ON CONFLICT DO NOTHING RETURNING id; } into id
step f_again  if { :id IS NULL } { SELECT id FROM users WHERE email = 'ann@example.org'; } into id

session second
step s_get    { SELECT id FROM users WHERE email = 'ann@example.org'; } into id
step s_create if { :id IS NULL }
              { INSERT INTO users (email) VALUES ('ann@example.org') ON CONFLICT DO NOTHING RETURNING id; } into id
step s_again  if { :id IS NULL } { SELECT id FROM users WHERE email = 'ann@example.org'; } into id
