package level

import "testing"

func TestParse(t *testing.T) {
	for name, want := range map[string]Level{
		"read committed": ReadCommitted, "Repeatable_Read": RepeatableRead, "repeatable-read-2pl": RepeatableRead2PL,
		"SI": Snapshot, "snapshot isolation": Snapshot, "2PL": Serializable2PL,
		"strict": "", "": "",
	} {
		got, err := Parse(name)
		if got != want || (err != nil) != (want == "") {
			t.Errorf("Parse(%q) = %q, %v; want %q", name, got, err, want)
		}
	}
}

func TestFlagParsesBack(t *testing.T) {
	for _, l := range All {
		if got, err := Parse(l.Flag()); got != l {
			t.Errorf("Parse(%q) = %q, %v", l.Flag(), got, err)
		}
	}
}

func TestSQL(t *testing.T) {
	for l, want := range map[Level]string{
		CursorStability: "read committed", RepeatableRead2PL: "repeatable read", Serializable2PL: "serializable", Snapshot: "snapshot",
	} {
		if got := l.SQL(); got != want {
			t.Errorf("%s is %q in SQL, want %q", l, got, want)
		}
	}
}
