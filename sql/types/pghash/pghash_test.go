package pghash

import "testing"

// The expected values are PostgreSQL's.
func TestHashesArePostgreSQLs(t *testing.T) {
	for i, c := range []struct {
		got  uint64
		want int64
	}{
		{Bytes("", 0), -6939563903564495251},
		{Bytes("abc", 0), -6747756470228489321},
		{Bytes("eleven byte", 7), -7053242350450209406},
		{Bytes("twelve bytes", 0), -7123776401673968163},
		{Bytes("more than two blocks of twelve", 1099511627776), -4888258980614587290},
		{Int(1, 0), -3670598878359251130},
		{Int(-1, 0), -1888257769727981238},
		{Int(-5000000000, 3), 5112412090131384660},
		{Int(5000000000, 3), 1259793121497870890},
	} {
		if int64(c.got) != c.want {
			t.Errorf("case %d: got %d, want %d", i, int64(c.got), c.want)
		}
	}
}
