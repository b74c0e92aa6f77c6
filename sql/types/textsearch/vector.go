// Package textsearch has the values of the types tsvector and tsquery: their text, binary and stored forms, and how a query
// matches and ranks a document. It is internal to txdb. Package fulltext makes these values from plain text.
package textsearch

import (
	"encoding/binary"
	"iter"
	"slices"
	"sort"
	"strings"

	"github.com/txdb/txdb/sql/pgerr"
)

// PostgreSQL's limits.
const (
	// MaxLexeme is the most bytes in a lexeme.
	MaxLexeme = 2046
	// MaxPosition is the last position. All later words are given it too.
	MaxPosition = 16383
	// MaxPositions is the most positions that a lexeme keeps.
	MaxPositions = 256
	// MaxSize is the most bytes that the lexemes and positions of a value take.
	MaxSize = 1<<20 - 1
)

// Weight is the label of a position, from 0 for D to 3 for A.
type Weight uint8

// ParseWeight reads a weight's letter, in either case.
func ParseWeight(letter byte) (w Weight, ok bool) {
	i := strings.IndexByte("dcbaDCBA", letter)
	return Weight(i & 3), i >= 0
}

// Weights is a set of weights, with a bit for each.
type Weights uint8

// With adds a weight to the set.
func (s Weights) With(w Weight) Weights { return s | 1<<w }

// Has reports whether w is in the set.
func (s Weights) Has(w Weight) bool { return s&(1<<w) != 0 }

// Letter returns the weight's name.
func (w Weight) Letter() byte { return "DCBA"[w] }

// Position is the place of a word in its document, and its weight. Positions sort by place and then by weight.
type Position uint16

// At returns a position, with a place of at most MaxPosition.
func At(place int, w Weight) Position { return Position(min(place, MaxPosition))<<2 | Position(w) }

// Place counts from 1.
func (p Position) Place() int { return int(p >> 2) }

// Weight returns the position's label.
func (p Position) Weight() Weight { return Weight(p & 3) }

// Entry is a lexeme and its positions, which it may lack.
type Entry struct {
	Lexeme    string
	Positions []Position
}

// Vector is a tsvector in its stored form, whose bytes sort as PostgreSQL sorts the values:
//
//	size     4 bytes: what the value takes in PostgreSQL
//	count    4 bytes
//	entries  by lexeme. Each has 0 if it has positions and else 1, the lexeme, 0, and then in 2 inverted bytes each
//	         the number of positions and the positions.
//	offsets  4 bytes for each entry: where it starts
type Vector string

const vectorHeader = 8

// NewVector returns the vector of some entries, which may be in any order and may repeat. It modifies them.
func NewVector(entries []Entry) (Vector, error) {
	slices.SortFunc(entries, func(a, b Entry) int { return strings.Compare(a.Lexeme, b.Lexeme) })
	merged := entries[:0]
	for _, e := range entries {
		if len(e.Lexeme) > MaxLexeme {
			return "", pgerr.New(pgerr.ProgramLimitExceeded, "word is too long (%d bytes, max %d bytes)", len(e.Lexeme), MaxLexeme)
		}
		if last := len(merged) - 1; last >= 0 && merged[last].Lexeme == e.Lexeme {
			merged[last].Positions = append(merged[last].Positions, e.Positions...)
		} else {
			merged = append(merged, e)
		}
	}
	for i := range merged {
		merged[i].Positions = distinctPlaces(merged[i].Positions)
	}
	if size := dataSize(merged); size > MaxSize {
		return "", ErrTooLong(size)
	}
	return encodeVector(merged), nil
}

// ErrTooLong is the error of a vector that would pass MaxSize.
func ErrTooLong(size int) error {
	return pgerr.New(pgerr.ProgramLimitExceeded, "string is too long for tsvector (%d bytes, max %d bytes)", size, MaxSize)
}

// distinctPlaces sorts positions, and keeps the first MaxPositions places, each with its highest weight.
func distinctPlaces(positions []Position) []Position {
	slices.Sort(positions)
	kept := positions[:0]
	for i, p := range positions {
		if i+1 == len(positions) || positions[i+1].Place() != p.Place() {
			kept = append(kept, p)
		}
	}
	return kept[:min(len(kept), MaxPositions)]
}

// dataSize returns the bytes that PostgreSQL takes for lexemes and positions. It aligns the latter.
func dataSize(entries []Entry) (size int) {
	for _, e := range entries {
		size += len(e.Lexeme)
		if len(e.Positions) > 0 {
			size += size%2 + 2 + 2*len(e.Positions)
		}
	}
	return size
}

// encodeVector takes entries that are in order and within the limits.
func encodeVector(entries []Entry) Vector {
	size := dataSize(entries) + 4*len(entries)
	buf := make([]byte, 0, vectorHeader+size+4*len(entries))
	buf = binary.BigEndian.AppendUint32(buf, uint32(size))
	buf = binary.BigEndian.AppendUint32(buf, uint32(len(entries)))
	offsets := make([]byte, 0, 4*len(entries))
	for _, e := range entries {
		offsets = binary.BigEndian.AppendUint32(offsets, uint32(len(buf)))
		buf = append(buf, byte(1-min(len(e.Positions), 1)))
		buf = append(buf, e.Lexeme...)
		buf = append(buf, 0)
		buf = binary.BigEndian.AppendUint16(buf, ^uint16(len(e.Positions)))
		for _, p := range e.Positions {
			buf = binary.BigEndian.AppendUint16(buf, ^uint16(p))
		}
	}
	return Vector(append(buf, offsets...))
}

func (v Vector) uint32At(i int) int { return int(binary.BigEndian.Uint32([]byte(v[i : i+4]))) }

func (v Vector) invertedAt(i int) uint16 { return ^binary.BigEndian.Uint16([]byte(v[i : i+2])) }

// Len returns the number of lexemes.
func (v Vector) Len() int { return v.uint32At(4) }

func (v Vector) lexemeStart(i int) int { return v.uint32At(len(v)-4*(v.Len()-i)) + 1 }

// Lexeme returns the ith lexeme in the order of bytes.
func (v Vector) Lexeme(i int) string {
	rest := string(v[v.lexemeStart(i):])
	return rest[:strings.IndexByte(rest, 0)]
}

// Lexemes yields each lexeme once, in order.
func (v Vector) Lexemes() iter.Seq[string] {
	return func(yield func(string) bool) {
		for i := range v.Len() {
			if !yield(v.Lexeme(i)) {
				return
			}
		}
	}
}

// positionsAt returns where the positions of the ith lexeme start, and their number.
func (v Vector) positionsAt(i int) (start, count int) {
	at := v.lexemeStart(i) + len(v.Lexeme(i)) + 1
	return at + 2, int(v.invertedAt(at))
}

// Positions returns those of the ith lexeme, in a new slice.
func (v Vector) Positions(i int) []Position {
	start, count := v.positionsAt(i)
	positions := make([]Position, count)
	for j := range positions {
		positions[j] = Position(v.invertedAt(start + 2*j))
	}
	return positions
}

// Entries returns the lexemes and their positions, in a new slice.
func (v Vector) Entries() []Entry {
	entries := make([]Entry, v.Len())
	for i := range entries {
		entries[i] = Entry{v.Lexeme(i), v.Positions(i)}
	}
	return entries
}

// find returns the range of the lexemes that an operand names.
func (v Vector) find(operand *Query) (from, to int) {
	from = sort.Search(v.Len(), func(i int) bool { return v.Lexeme(i) >= operand.Lexeme })
	to = from
	for to < v.Len() && operand.Names(v.Lexeme(to)) {
		to++
	}
	return from, to
}

// Edit returns the vector of the entries that edit keeps. It may change their weights and remove positions.
func (v Vector) Edit(edit func(*Entry) (keep bool)) Vector {
	entries := v.Entries()
	kept := entries[:0]
	for i := range entries {
		if edit(&entries[i]) {
			kept = append(kept, entries[i])
		}
	}
	return encodeVector(kept)
}

// Concat returns the vector of one document followed by another.
func (v Vector) Concat(next Vector) (Vector, error) {
	entries := v.Entries()
	last := 0
	for _, e := range entries {
		for _, p := range e.Positions {
			last = max(last, p.Place())
		}
	}
	for _, e := range next.Entries() {
		for i, p := range e.Positions {
			e.Positions[i] = At(last+p.Place(), p.Weight())
			if e.Positions[i].Place() == MaxPosition {
				e.Positions = e.Positions[:i+1]
				break
			}
		}
		entries = append(entries, e)
	}
	return NewVector(entries)
}
