package play

import (
	"testing"

	"github.com/txdb/txdb/internal/isolab/spec"
	"github.com/txdb/txdb/internal/isolab/sqltext"
)

func TestTreeVisitsEachInterleavingOnce(t *testing.T) {
	const text = "session a step a1 {} step a2 {} session b step b1 {} step b2 {} session c step c1 {}"
	const interleavings = 30 // 5! / (2! 2! 1!)
	s, err := spec.Parse("test.spec", []byte(text), sqltext.Postgres)
	if err != nil {
		t.Fatal(err)
	}
	var tree Tree
	seen := map[string]bool{}
	for !tree.Exhausted() {
		order := walkUnblocked(s, tree.Next(s, Script{}))
		if seen[order] {
			t.Fatalf("%s came twice", order)
		}
		seen[order] = true
	}
	if len(seen) != interleavings {
		t.Errorf("%d interleavings, want %d", len(seen), interleavings)
	}
}

// walkUnblocked returns the order that a script chooses if no step ever blocks.
func walkUnblocked(s *spec.Spec, script Script) (order string) {
	next := make([]int, len(s.Sessions))
	for range script.Moves {
		var ready []*spec.Block
		for i, session := range s.Sessions {
			if next[i] < len(session.Steps) {
				ready = append(ready, session.Steps[next[i]])
			}
		}
		step := ready[script.Choose(ready)]
		next[step.Session]++
		order += step.Name
	}
	return order
}
