package settings

import (
	"slices"
	"testing"
)

func defaults(t *testing.T) *Values {
	t.Helper()
	v, err := Defaults(nil)
	if err != nil {
		t.Fatal(err)
	}
	return v
}

func TestValuesAreRespelled(t *testing.T) {
	for _, c := range [][3]string{
		{"lock_timeout", "120000", "2min"},
		{"lock_timeout", " 1.5 s", "1500ms"},
		{"WORK_MEM", "2048", "2MB"},
		{"min_parallel_index_scan_size", "1", "8kB"},
		{"enable_seqscan", "F", "off"},
		{"synchronous_commit", "false", "off"},
		{"default_transaction_isolation", "Snapshot", "snapshot"},
	} {
		v, err := defaults(t).With(c[0], c[1])
		if err != nil {
			t.Fatal(err)
		}
		if got, _ := v.Show(c[0]); got != c[2] {
			t.Errorf("%s = %q shows as %q, want %q", c[0], c[1], got, c[2])
		}
	}
}

func TestOnlyPlannerSettingsStalePlans(t *testing.T) {
	before := defaults(t)
	timeout, _ := before.With("lock_timeout", "1")
	path, _ := before.With("search_path", `A, "B,""c"`)
	if timeout.Planner != before.Planner || path.Planner == before.Planner {
		t.Error("the planner's settings must be a new pointer exactly when they change")
	}
	if !slices.Equal(path.Planner.SearchPath, []string{"a", `B,"c`}) ||
		!slices.Equal(before.Planner.SearchPath, []string{"$user", "public"}) {
		t.Errorf("the paths are %q and %q", before.Planner.SearchPath, path.Planner.SearchPath)
	}
}
