// Package trigram splits text into trigrams and measures similarity by them, as PostgreSQL's pg_trgm does.
// It is internal to txdb. Its results follow the version of Unicode in package locale.
package trigram

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/txdb/txdb/sql/locale"
	"github.com/txdb/txdb/sql/types/textsearch"
)

// Trigram stands for three characters: by their bytes if they are ASCII, and else by three bytes of their checksum.
// Each byte has its top bit flipped, which gives PostgreSQL's order. Indexes store these numbers.
type Trigram uint32

const topBits = 0x808080

func of(characters []rune) Trigram {
	if characters[0]|characters[1]|characters[2] < 0x80 {
		return Trigram(characters[0]<<16|characters[1]<<8|characters[2]) ^ topBits
	}
	sum := textsearch.Checksum(string(characters))
	return Trigram(sum&0xFF<<16|sum&0xFF00|sum>>16&0xFF) ^ topBits
}

// String returns the characters if they are printable, and else a number.
func (t Trigram) String() string {
	bits := uint32(t ^ topBits)
	text := []byte{byte(bits >> 16), byte(bits >> 8), byte(bits)}
	if slices.ContainsFunc(text, func(c byte) bool { return c != ' ' && !locale.C.Is(rune(c), locale.Alnum) }) {
		return fmt.Sprintf("0x%06x", bits)
	}
	return string(text)
}

func separatesWords(r rune) bool { return !locale.Unicode.Is(r, locale.Alnum) }

func words(text string) iter.Seq[string] { return strings.FieldsFuncSeq(text, separatesWords) }

// appendRun appends the trigrams of some characters, in lower case.
func appendRun(list []Trigram, run string) []Trigram {
	window := [3]rune{-1, -1, -1}
	for _, r := range run {
		window = [3]rune{window[1], window[2], locale.Unicode.LowerRune(r)}
		if window[0] >= 0 {
			list = append(list, of(window[:]))
		}
	}
	return list
}

func appendWord(list []Trigram, word string) []Trigram { return appendRun(list, "  "+word+" ") }

func distinct(list []Trigram) []Trigram {
	slices.Sort(list)
	return slices.Compact(list)
}

// Of returns the distinct trigrams of a text, in order.
func Of(text string) []Trigram {
	list := make([]Trigram, 0, len(text)+1)
	for word := range words(text) {
		list = appendWord(list, word)
	}
	return distinct(list)
}

// OfPattern returns, in order, distinct trigrams that every text has that matches a pattern of LIKE or ILIKE.
// The escape character is the backslash. There may be none.
func OfPattern(pattern string) (list []Trigram) {
	// A word's start or end is known only where no wildcard stands beside it.
	run := []rune("  ")
	inWord, escaped := false, false
	endRun := func(end, nextStart string) {
		if inWord {
			list = appendRun(list, string(run)+end)
		}
		run = append(run[:0], []rune(nextStart)...)
		inWord = false
	}
	for _, r := range pattern {
		switch {
		case !escaped && r == '\\':
			escaped = true
			continue
		case !escaped && (r == '%' || r == '_'):
			endRun("", "")
		case separatesWords(r):
			endRun(" ", "  ")
		default:
			run = append(run, r)
			inWord = true
		}
		escaped = false
	}
	endRun(" ", "")
	return distinct(list)
}

func ratio(shared, a, b int) float32 {
	if shared == 0 {
		return 0
	}
	return float32(shared) / float32(a+b-shared)
}

// Similarity returns the share of the trigrams in either set that are in both. The sets are as Of returns them.
func Similarity(a, b []Trigram) float32 {
	shared := 0
	for _, t := range a {
		if _, found := slices.BinarySearch(b, t); found {
			shared++
		}
	}
	return ratio(shared, len(a), len(b))
}
