// Package hstore holds the values of the type hstore: sets of keys, each with a text or NULL.
package hstore

import (
	"cmp"
	"encoding/binary"
	"slices"
	"sort"
	"strings"

	"github.com/txdb/txdb/sql/pgerr"
)

// Pair is a key and its value.
type Pair struct {
	Key, Value string
	IsNull     bool
}

// Map reads a stored value in place. Its pairs are in PostgreSQL's order: by the length of the key, and then by its bytes.
//
// The stored form is a disk format, and sorts bytewise as PostgreSQL sorts hstores. It has all keys and values one after
// another, a zero byte, the number of pairs, and for each key and value twice the offset of its end, plus one if it is NULL.
// The numbers take four bytes, big-endian.
type Map struct{ texts, ends string }

const wordSize = 4

// maxPairs bounds the memory for the pairs of a value that is being made, which is far more than short ones take in it.
const maxPairs = 1_000_000

// CheckCount refuses to make a value of too many pairs.
func CheckCount(pairs int) error {
	if pairs > maxPairs {
		return pgerr.New(pgerr.ProgramLimitExceeded, "number of pairs (%d) exceeds the maximum allowed (%d)", pairs, maxPairs)
	}
	return nil
}

// Open returns the Map of a stored value.
func Open(stored string) Map {
	texts, rest, _ := strings.Cut(stored, "\x00")
	return Map{texts, rest[wordSize:]}
}

func compareKeys(a, b string) int { return cmp.Or(cmp.Compare(len(a), len(b)), strings.Compare(a, b)) }

// Encode returns the stored form of some pairs, which it reorders. Of pairs with the same key it keeps the first.
func Encode(pairs []Pair) string {
	slices.SortStableFunc(pairs, func(a, b Pair) int { return compareKeys(a.Key, b.Key) })
	pairs = slices.CompactFunc(pairs, func(a, b Pair) bool { return a.Key == b.Key })
	var stored strings.Builder
	ends := binary.BigEndian.AppendUint32(nil, uint32(len(pairs)))
	for _, p := range pairs {
		stored.WriteString(p.Key)
		ends = binary.BigEndian.AppendUint32(ends, uint32(2*stored.Len()))
		if p.IsNull {
			ends = binary.BigEndian.AppendUint32(ends, uint32(2*stored.Len()+1))
			continue
		}
		stored.WriteString(p.Value)
		ends = binary.BigEndian.AppendUint32(ends, uint32(2*stored.Len()))
	}
	stored.WriteByte(0)
	stored.Write(ends)
	return stored.String()
}

// Len returns the number of pairs.
func (m Map) Len() int { return len(m.ends) / (2 * wordSize) }

func (m Map) end(i int) uint32 {
	if i < 0 {
		return 0
	}
	return binary.BigEndian.Uint32([]byte(m.ends[i*wordSize : (i+1)*wordSize]))
}

// text returns one of the keys and values, which alternate.
func (m Map) text(i int) string { return m.texts[m.end(i-1)/2 : m.end(i)/2] }

// At returns pair i, counting from 0.
func (m Map) At(i int) Pair { return Pair{m.text(2 * i), m.text(2*i + 1), m.end(2*i+1)%2 == 1} }

// Pairs returns all pairs, in a new slice.
func (m Map) Pairs() []Pair {
	pairs := make([]Pair, m.Len())
	for i := range pairs {
		pairs[i] = m.At(i)
	}
	return pairs
}

// Find returns the pair with a key.
func (m Map) Find(key string) (_ Pair, found bool) {
	i, found := sort.Find(m.Len(), func(i int) int { return compareKeys(key, m.text(2*i)) })
	if !found {
		return Pair{}, false
	}
	return m.At(i), true
}

// Has reports whether m has a key with the same value, taking NULL as equal to NULL.
func (m Map) Has(p Pair) bool {
	own, found := m.Find(p.Key)
	return found && own == p
}

// Contains reports whether m has every pair of another Map.
func (m Map) Contains(other Map) bool {
	for i := range other.Len() {
		if !m.Has(other.At(i)) {
			return false
		}
	}
	return true
}
