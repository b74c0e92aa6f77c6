# Two buyers each put their name on a car's title and on its invoice.
# Occurs if: c1 = COMMIT; c2 = COMMIT; papers = (1, Bob), (2, Ann)
# Then: Bob got the title and Ann the invoice, because each overwrote a row that the other had not committed.

setup {
  CREATE TABLE papers (id int PRIMARY KEY, buyer text);
  INSERT INTO papers VALUES (1, NULL), (2, NULL);
}
teardown { DROP TABLE papers; }

session T1
setup { BEGIN; }
step title1 { UPDATE papers SET buyer = 'Ann' WHERE id = 1; }
step invoice1 { UPDATE papers SET buyer = 'Ann' WHERE id = 2; }
step c1 { COMMIT; }

session T2
setup { BEGIN; }
step title2 { UPDATE papers SET buyer = 'Bob' WHERE id = 1; }
step invoice2 { UPDATE papers SET buyer = 'Bob' WHERE id = 2; }
step c2 { COMMIT; }

permutation title1 title2 invoice2 invoice1 c1 c2
