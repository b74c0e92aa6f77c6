# Two people like a post. Each loads it, as an ORM does, and then lets the
# database add 1. Both may load the same count, so not every order is
# serializable, but no like is lost. The invariant says that only this matters.

setup {
  CREATE TABLE posts (id int PRIMARY KEY, likes int NOT NULL);
  INSERT INTO posts VALUES (1, 0);
}

invariant { SELECT likes = 2 FROM posts; }

session ann
setup { BEGIN; }
step a_load   { SELECT * FROM posts WHERE id = 1; }
step a_like   { UPDATE posts SET likes = likes + 1 WHERE id = 1; }
step a_commit { COMMIT; }

session bob
setup { BEGIN; }
step b_load   { SELECT * FROM posts WHERE id = 1; }
step b_like   { UPDATE posts SET likes = likes + 1 WHERE id = 1; }
step b_commit { COMMIT; }
