// Package partitioning decides which partitions of a table hold which keys. It knows values and types, but no catalog and no SQL.
package partitioning

import (
	"cmp"
	"maps"
	"slices"
	"sort"

	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/sql/types/pghash"
)

// Strategy is a way to partition, spelled as in pg_partitioned_table.
type Strategy string

// The strategies.
const (
	Range Strategy = "r"
	List  Strategy = "l"
	Hash  Strategy = "h"
)

// Name returns the strategy's keyword in lower case.
func (s Strategy) Name() string {
	return map[Strategy]string{Range: "range", List: "list", Hash: "hash"}[s]
}

// Limit says whether a Datum is a value, or lies beyond all values.
type Limit int8

// The kinds of Datum, in their order.
const (
	MinValue Limit = iota - 1
	Finite
	MaxValue
)

// String returns the keyword of MinValue or MaxValue.
func (l Limit) String() string {
	return map[Limit]string{MinValue: "MINVALUE", MaxValue: "MAXVALUE"}[l]
}

// Datum is one column of an end of a range.
type Datum struct {
	Limit Limit
	Value types.Value
}

// Bound says which keys a partition holds.
type Bound struct {
	// OID is the partition's.
	OID     uint32
	Default bool
	// Values are those of a list, which may hold NULL.
	Values []types.Value
	// A range includes From and excludes To.
	From, To           []Datum
	Modulus, Remainder uint64
}

// None stands for no partition.
const None = -1

// Set is the partitions of one table. Its methods name them by their positions in Bounds.
type Set struct {
	Strategy Strategy
	// Keys holds the type of each column of the key, under its collation.
	Keys []*types.Type
	// Bounds is in the order of the keys, and ends with the default partition if there is one.
	Bounds []Bound

	fallback int // the default partition
	// listed holds the lists' values in order, with NULL last.
	listed []listedValue
	// remainders finds a hash partition by its modulus, and then by its remainder.
	remainders map[uint64]map[uint64]int
	moduli     []uint64
}

type listedValue struct {
	value     types.Value
	partition int
}

// NewSet takes bounds that do not overlap, in any order.
func NewSet(strategy Strategy, keys []*types.Type, bounds []Bound) *Set {
	s := &Set{Strategy: strategy, Keys: keys, Bounds: bounds, fallback: None, remainders: map[uint64]map[uint64]int{}}
	slices.SortFunc(bounds, s.compareBounds)
	for i, b := range bounds {
		for _, v := range b.Values {
			s.listed = append(s.listed, listedValue{v, i})
		}
		if b.Default {
			s.fallback = i
		}
		if b.Modulus == 0 {
			continue
		}
		if s.remainders[b.Modulus] == nil {
			s.remainders[b.Modulus] = map[uint64]int{}
		}
		s.remainders[b.Modulus][b.Remainder] = i
	}
	s.moduli = slices.Sorted(maps.Keys(s.remainders))
	slices.SortFunc(s.listed, func(a, b listedValue) int { return s.compareListed(a.value, b.value) })
	return s
}

// Default returns the default partition, or None.
func (s *Set) Default() int { return s.fallback }

func (s *Set) compareBounds(a, b Bound) int {
	switch {
	case a.Default || b.Default:
		return compareFlags(a.Default, b.Default)
	case s.Strategy == Range:
		return s.Compare(a.From, b.From)
	case s.Strategy == List:
		return s.compareListed(slices.MinFunc(a.Values, s.compareListed), slices.MinFunc(b.Values, s.compareListed))
	}
	return cmp.Or(cmp.Compare(a.Modulus, b.Modulus), cmp.Compare(a.Remainder, b.Remainder))
}

// compareFlags puts false before true.
func compareFlags(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	}
	return -1
}

func (s *Set) compareListed(a, b types.Value) int {
	if a.IsNull() || b.IsNull() {
		return compareFlags(a.IsNull(), b.IsNull())
	}
	return s.Keys[0].Compare(a, b)
}

// Compare orders two ends of ranges. An end is followed by MINVALUE, so it lies just before the key that equals it.
func (s *Set) Compare(a, b []Datum) int {
	at := func(end []Datum, i int) Datum {
		if i < len(end) {
			return end[i]
		}
		return Datum{Limit: MinValue}
	}
	for i := 0; ; i++ {
		x, y := at(a, i), at(b, i)
		if x.Limit != Finite || y.Limit != Finite {
			return cmp.Compare(x.Limit, y.Limit)
		}
		if order := s.Keys[i].Compare(x.Value, y.Value); order != 0 {
			return order
		}
	}
}

// follows reports whether an end of a range lies after a key.
func (s *Set) follows(end []Datum, key []types.Value) bool {
	for i, d := range end {
		if d.Limit != Finite {
			return d.Limit == MaxValue
		}
		if order := s.Keys[i].Compare(d.Value, key[i]); order != 0 {
			return order > 0
		}
	}
	return false
}

// bounded returns the partitions other than the default one.
func (s *Set) bounded() []Bound {
	if s.fallback == None {
		return s.Bounds
	}
	return s.Bounds[:s.fallback]
}

// Find returns the partition that holds a key, or None.
func (s *Set) Find(key []types.Value) int {
	switch s.Strategy {
	case List:
		return s.findListed(key[0], s.fallback)
	case Hash:
		hash := HashOf(s.Keys, key)
		for _, modulus := range s.moduli {
			if i, found := s.remainders[modulus][hash%modulus]; found {
				return i
			}
		}
		return None
	}
	if slices.ContainsFunc(key, types.Value.IsNull) {
		return s.fallback
	}
	ranges := s.bounded()
	i := sort.Search(len(ranges), func(i int) bool { return s.follows(ranges[i].To, key) })
	if i == len(ranges) || s.follows(ranges[i].From, key) {
		return s.fallback
	}
	return i
}

func (s *Set) findListed(v types.Value, otherwise int) int {
	i, found := slices.BinarySearchFunc(s.listed, v, func(l listedValue, v types.Value) int { return s.compareListed(l.value, v) })
	if !found {
		return otherwise
	}
	return s.listed[i].partition
}

// hashSeed is PostgreSQL's, so that a dump of either loads into the other, partition by partition.
const hashSeed = 0x7A5B22367996DCFD

// HashOf returns the number whose remainder chooses a hash partition.
func HashOf(keys []*types.Type, key []types.Value) (hash uint64) {
	for i, v := range key {
		if !v.IsNull() {
			hash = pghash.Combine(hash, keys[i].Hash(v, hashSeed))
		}
	}
	return hash
}

// Overlapping returns a partition that holds some key of a new bound, or None. The default partition counts only against another.
func (s *Set) Overlapping(b Bound) int {
	switch {
	case b.Default:
		return s.fallback
	case s.Strategy == Range:
		return slices.IndexFunc(s.bounded(), func(have Bound) bool {
			return s.Compare(have.From, b.To) < 0 && s.Compare(b.From, have.To) < 0
		})
	case s.Strategy == Hash:
		return slices.IndexFunc(s.Bounds, func(have Bound) bool {
			smaller := min(have.Modulus, b.Modulus)
			return have.Remainder%smaller == b.Remainder%smaller
		})
	}
	for _, v := range b.Values {
		if i := s.findListed(v, None); i != None {
			return i
		}
	}
	return None
}
