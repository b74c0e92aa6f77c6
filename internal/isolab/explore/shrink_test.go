package explore

import (
	"maps"
	"slices"
	"testing"

	"github.com/txdb/txdb/internal/isolab/play"
	"github.com/txdb/txdb/internal/isolab/spec"
	"github.com/txdb/txdb/internal/isolab/sqltext"
)

// Session a has two transactions, a1 a2 and then a3. Sessions b and c have one each.
const threeSessions = "session a step a1 {} step a2 {} step a3 {} session b step b1 {} session c step c1 {} permutation a1 b1 a2 a3 c1"

func TestCandidatesKeepTransactionsWhole(t *testing.T) {
	s, err := spec.Parse("test.spec", []byte(threeSessions), sqltext.Postgres)
	if err != nil {
		t.Fatal(err)
	}
	trace := &play.Trace{Sessions: []string{"a", "b", "c"}, Permutation: s.Permutations[0]}
	for _, move := range trace.Permutation {
		trace.Actions = append(trace.Actions, &play.Action{Block: move.Step, LeftOpen: move.Step.Name == "a1"})
	}
	var c candidates
	c.add(trace)
	var got []string
	for _, p := range slices.SortedFunc(maps.Values(c.shorter), simpler) {
		got = append(got, p.String())
	}
	// None has a1 without a2, and none runs its sessions one after another.
	if want := []string{"a1 b1 a2", "a1 b1 a2 a3", "a1 b1 a2 c1"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
