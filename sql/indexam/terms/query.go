package terms

import (
	"cmp"
	"iter"
	"slices"
	"strings"
)

// Op is the kind of a query.
type Op uint8

// The kinds of query, each with the fields that it uses.
const (
	And  Op = iota // all of Args; with none, every row
	Or             // at least Min of Args; with none, no row
	Term           // the term From
	Span           // any term in [From, To) that Keep, if set, accepts
)

// Query says which terms a row must have. The zero Query cannot narrow the rows down.
type Query struct {
	Op   Op
	Args []Query
	// Min above 1 needs Args that are different Terms.
	Min      int
	From, To string
	Keep     func(term []byte) bool
	// OnlyTerm marks a Span for a key of which a row has one term at most.
	OnlyTerm bool
	// Prefix starts the keys of the index entries that hold the terms.
	Prefix string
}

// Everything and Nothing are the queries that every row, and no row, meets.
var (
	Everything = Query{Op: And}
	Nothing    = Query{Op: Or}
)

// IsEverything reports whether the query is Everything.
func (q Query) IsEverything() bool { return q.Op == And && len(q.Args) == 0 }

// IsNothing reports whether the query is Nothing.
func (q Query) IsNothing() bool { return q.Op == Or && len(q.Args) == 0 }

const (
	// maxRequired is how many parts of a conjunction are looked up. More would seldom rule out another row.
	maxRequired = 16
	// maxAlternatives is how many parts a disjunction may have before the table is read instead.
	maxAlternatives = 20_000
)

// AllOf returns a conjunction.
func AllOf(parts ...Query) Query {
	var args []Query
	for _, part := range parts {
		switch {
		case part.IsNothing():
			return Nothing
		case part.Op == And:
			args = append(args, part.Args...)
		default:
			args = append(args, part)
		}
	}
	args = withSpansMerged(args)
	if len(args) == 1 {
		return args[0]
	}
	if len(args) > maxRequired {
		for i := range maxRequired { // an even sample, since neighbours tend to occur together
			args[i] = args[i*len(args)/maxRequired]
		}
		args = args[:maxRequired]
	}
	return Query{Op: And, Args: args}
}

// withSpansMerged makes one Span of those that the same term must lie in.
func withSpansMerged(args []Query) (merged []Query) {
	for _, arg := range args {
		i := -1
		if arg.OnlyTerm {
			i = slices.IndexFunc(merged, func(q Query) bool { return q.OnlyTerm && q.Prefix == arg.Prefix })
		}
		if i < 0 {
			merged = append(merged, arg)
			continue
		}
		merged[i].From = max(merged[i].From, arg.From)
		merged[i].To = min(merged[i].To, arg.To)
	}
	return merged
}

// AnyOf returns a disjunction.
func AnyOf(parts ...Query) Query {
	var args []Query
	for _, part := range parts {
		switch {
		case part.IsEverything() || len(args) > maxAlternatives:
			return Everything
		case part.Op == Or && part.Min <= 1:
			args = append(args, part.Args...)
		default:
			args = append(args, part)
		}
	}
	if len(args) == 1 {
		return args[0]
	}
	return Query{Op: Or, Args: args}
}

// gather returns a query for each different term, up to just more than a disjunction can have.
func gather(terms iter.Seq[string]) (parts []Query) {
	seen := map[string]bool{}
	for t := range terms {
		if len(parts) > maxAlternatives+1 {
			break
		}
		if !seen[t] {
			seen[t] = true
			parts = append(parts, term(t))
		}
	}
	return parts
}

func term(t string) Query { return Query{Op: Term, From: shortened(t)} }

// between returns the terms from one string up to, and without, another.
func between(from, to string) Query {
	if len(to) > maxKept {
		to = PrefixEnd(to[:maxKept])
	}
	return Query{Op: Span, From: from[:min(len(from), maxKept)], To: to}
}

func startingWith(prefix string) Query {
	if prefix == "" {
		return Everything
	}
	return between(prefix, PrefixEnd(prefix))
}

// PrefixEnd returns the least string above all that start with prefix, which has a byte below 0xFF.
func PrefixEnd(prefix string) string {
	end := []byte(prefix)
	for end[len(end)-1] == 0xFF {
		end = end[:len(end)-1]
	}
	end[len(end)-1]++
	return string(end)
}

// Within returns the query with the given Prefix throughout.
func (q Query) Within(prefix string) Query {
	q.Prefix = prefix
	q.Args = slices.Clone(q.Args)
	for i, arg := range q.Args {
		q.Args[i] = arg.Within(prefix)
	}
	return q
}

// Bounds returns the keys that the entries of a Term or a Span lie between.
func (q Query) Bounds() (start, end []byte) {
	if q.Op == Term {
		return []byte(q.Prefix + q.From), []byte(PrefixEnd(q.Prefix + q.From))
	}
	return []byte(q.Prefix + q.From), []byte(q.Prefix + q.To)
}

// Leaves returns, in order, Terms and Spans of which a row that meets the query has at least one. It must not be Everything.
func (q Query) Leaves() (leaves []Query) {
	switch q.Op {
	case And:
		return q.Args[0].Leaves()
	case Or:
		for _, arg := range q.Args {
			leaves = append(leaves, arg.Leaves()...)
		}
		slices.SortFunc(leaves, func(a, b Query) int {
			return cmp.Or(strings.Compare(a.Prefix, b.Prefix), strings.Compare(a.From, b.From))
		})
		return leaves
	}
	return []Query{q}
}
