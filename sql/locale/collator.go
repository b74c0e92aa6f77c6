package locale

import (
	"bytes"
	"strings"
	"sync"
	"sync/atomic"
	"unicode"

	"golang.org/x/text/collate"
	"golang.org/x/text/language"
	"golang.org/x/text/unicode/norm"
)

// CollationVersion returns the version of all that a Collator's results follow. The last number
// is this package's own, and must change with the form of a sort key.
func CollationVersion() string {
	return collate.CLDRVersion + "." + collate.UnicodeVersion + "." + unicode.Version + ".1"
}

// Collator orders strings and changes their case. Collations that do so alike share one, so pointers can be compared.
// Any goroutine may use it. A nil Collator orders by code point.
type Collator struct {
	rules
	id      int64
	workers sync.Pool
}

// rules is all that decides a Collator's results.
type rules struct {
	locale Locale
	// casing is the language whose special rules of case apply, or empty.
	casing string
	// icuWords makes words end where Unicode's annex 29 says, and not at the first character that is no letter or digit.
	icuWords bool
	// table is the language tag of one of x/text's tables, or empty for the order of code points.
	table string
	// leading is the script that sorts before Latin, or zero.
	leading script
	attributes
	nondeterministic bool
}

// attributes are the settings of Unicode Technical Standard #35 that txdb has.
type attributes struct {
	strength                                           strength
	backwards, caseLevel, numeric, shifted, upperFirst bool
}

// strength is the last level at which strings are compared.
type strength uint8

const (
	primary    strength = iota + 1 // letters
	secondary                      // accents
	tertiary                       // case and variants
	quaternary                     // shifted punctuation
	identical                      // code points, after normalization
)

// collators holds each Collator under its rules, of which there is a bounded number, and under its ID.
var (
	collators      sync.Map
	lastCollatorID atomic.Int64
)

func collatorFor(r rules) *Collator {
	c, ok := collators.Load(r)
	if !ok {
		made := &Collator{rules: r, id: lastCollatorID.Add(1)}
		collators.Store(made.id, made)
		c, _ = collators.LoadOrStore(r, made)
	}
	return c.(*Collator)
}

// ID returns a number that stands for c within this process, which is zero for nil.
func (c *Collator) ID() int64 {
	if c == nil {
		return 0
	}
	return c.id
}

// CollatorWithID is the inverse of ID.
func CollatorWithID(id int64) *Collator {
	if id == 0 {
		return nil
	}
	found, _ := collators.Load(id)
	c, _ := found.(*Collator)
	return c
}

// Locale returns the rules for classes, and for the case of single characters.
func (c *Collator) Locale() Locale { return c.locale }

// IsSimple reports whether its Locale alone says how it treats case, and equal strings have equal bytes.
func (c *Collator) IsSimple() bool { return c.locale != Full && c.casing == "" && !c.nondeterministic }

// Ordering returns c, or nil if it orders by code point.
func (c *Collator) Ordering() *Collator {
	if c == nil || c.table == "" {
		return nil
	}
	return c
}

// Equality returns c, or nil if strings are equal under it only when their bytes are.
func (c *Collator) Equality() *Collator {
	if c == nil || !c.nondeterministic {
		return nil
	}
	return c
}

// worker holds what one goroutine needs to compute keys.
type worker struct {
	// full compares at the collator's strength, letters at the first level, and accents at up to the second.
	full, letters, accents *collate.Collator
	scripts                scriptWeights
	buffer                 collate.Buffer
	left, right            []byte
}

func (c *Collator) worker() *worker {
	if w, ok := c.workers.Get().(*worker); ok {
		return w
	}
	w := &worker{full: c.atStrength(c.strength)}
	if c.reorders() || c.hasCaseLevel() {
		w.letters = c.atStrength(primary)
		weight := func(letter string) []byte { return bytes.Clone(w.key(w.letters, letter)) }
		w.scripts = scriptWeights{latin: weight("a"), first: weight(c.leading.first), next: weight(c.leading.next)}
		w.accents = c.atStrength(min(c.strength, secondary))
	}
	return w
}

func (c *Collator) atStrength(s strength) *collate.Collator {
	options := "und-u-ks-" + [...]string{"", "level1", "level2", "level3", "level4", "level4"}[s]
	if c.shifted {
		options += "-ka-shifted"
	}
	if c.backwards {
		options += "-kb-true"
	}
	return collate.New(language.MustParse(c.table), collate.OptionsFromTag(language.MustParse(options)))
}

func (c *Collator) reorders() bool { return c.leading != script{} }

func (c *Collator) hasCaseLevel() bool { return c.caseLevel || c.upperFirst && c.strength >= tertiary }

// Compare orders two strings. If the collator is deterministic, only identical ones are equal.
func (c *Collator) Compare(a, b string) int {
	if c.Ordering() == nil || a == b {
		return strings.Compare(a, b)
	}
	w := c.worker()
	var order int
	// x/text's own comparison stops at the first difference, but it skips the first level if punctuation is shifted.
	if c.shifted || c.numeric || c.hasCaseLevel() || c.reorders() || c.strength > tertiary {
		w.left = c.appendKey(w, w.left[:0], a)
		w.right = c.appendKey(w, w.right[:0], b)
		order = bytes.Compare(w.left, w.right)
	} else {
		order = w.full.CompareString(a, b)
	}
	c.workers.Put(w)
	if order == 0 && !c.nondeterministic {
		return strings.Compare(a, b)
	}
	return order
}

// AppendKey appends the sort key of s. Keys sort bytewise as Compare does, except that a
// deterministic collator breaks ties between them. Indexes store them. c must have an Ordering.
func (c *Collator) AppendKey(buf []byte, s string) []byte {
	w := c.worker()
	buf = c.appendKey(w, buf, s)
	c.workers.Put(w)
	return buf
}

// levelEnd sorts before every weight.
const levelEnd = "\x00\x00"

// appendKey adds to x/text's key what that lacks: it has no upper case first and no identical level, its case
// level also tells accents apart, and its numeric order misplaces zero.
func (c *Collator) appendKey(w *worker, buf []byte, s string) []byte {
	text := s
	if c.numeric {
		text = withNumberLengths(s)
	}
	if c.hasCaseLevel() {
		buf = append(c.appendLevels(w, buf, w.accents, text), levelEnd...)
		buf = append(c.appendCases(w, buf, text), levelEnd...)
	}
	buf = c.appendLevels(w, buf, w.full, text)
	if c.strength == identical {
		buf = append(append(buf, levelEnd...), Normalize(norm.NFD, s)...)
	}
	return buf
}

func (c *Collator) appendLevels(w *worker, buf []byte, levels *collate.Collator, s string) []byte {
	if c.reorders() {
		return w.scripts.appendReordered(buf, w.key(levels, s))
	}
	return append(buf, w.key(levels, s)...)
}

// key returns a key that is good until the next call.
func (w *worker) key(c *collate.Collator, s string) []byte {
	w.buffer.Reset()
	return c.KeyFromString(&w.buffer, s)
}

// appendCases appends the case of each letter, as often as the letter has bytes at the first level, so that ß matches ss.
func (c *Collator) appendCases(w *worker, buf []byte, s string) []byte {
	for _, r := range s {
		if !Unicode.Is(r, Alpha) {
			continue
		}
		weight := byte(1)
		if Unicode.Is(r, Upper) != c.upperFirst {
			weight = 2
		}
		for range w.key(w.letters, string(r)) {
			buf = append(buf, weight)
		}
	}
	return buf
}
