package parser

import "testing"

func TestNormalize(t *testing.T) {
	text, id := Normalize(` SELECT "a", 'x' FROM t WHERE b = $1 + 2.5 AND c = $q$y$q$ ORDER BY 1, 2 DESC LIMIT 3; `, false)
	if want := `SELECT "a", $2 FROM t WHERE b = $1 + $3 AND c = $4 ORDER BY 1, 2 DESC LIMIT $5`; text != want {
		t.Errorf("got %s", text)
	}
	for sql, same := range map[string]bool{
		`select "a",E'z' from T /* other */ where b=$1 + 7 and c='' order by 1, 2 desc limit 9`: true,
		`select "A",E'z' from T /* other */ where b=$1 + 7 and c='' order by 1, 2 desc limit 9`: false,
		`select "a",E'z' from T /* other */ where b=$1 + 7 and c='' order by 2, 1 desc limit 9`: false,
	} {
		if _, other := Normalize(sql, false); (other == id) != same {
			t.Errorf("%s: want same = %v", sql, same)
		}
	}
}
