package script

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// classicHashThreshold is where SQLite's runner starts to hash.
const classicHashThreshold = 8

var sortModes = []string{NoSort, RowSort, ValueSort}

// errUnknown is what a family's parser returns for a line that is none of its own.
var errUnknown = errors.New("unknown or malformed record")

// parser holds what the families share.
type parser struct {
	*source // the file being read, which may be an included one
	script  *Script
	syntax  Syntax
	// hasLabel reports whether skipif, onlyif and require find a name.
	hasLabel func(string) bool
	// including holds the paths of the files that are being read.
	including []string
	// loops holds those that have not ended.
	loops  []openLoop
	halted bool

	// defaults is what every record starts from, and upcoming what only the next one gets.
	defaults Record
	upcoming upcoming
	// skipping drops every step until it is turned off.
	skipping bool
	// sessions counts the times that each user has asked for a new one.
	sessions map[string]int
}

type openLoop struct {
	*Loop
	Position
}

type upcoming struct {
	skip       bool
	connection string
	guards     []Guard
	repeat     int
	retry      bool
}

// Parse reads the steps that apply under some labels. It opens the files that the text includes. Its error is an *Error.
func Parse(path, text string, syntax Syntax, hasLabel func(string) bool) (*Script, error) {
	p := &parser{script: &Script{source: newSource(path, text)}, syntax: syntax, hasLabel: hasLabel}
	p.defaults = Record{Count: AnyCount, Sort: NoSort, Attempts: 1, Substitute: syntax == DuckDB || syntax == Cockroach}
	if syntax == Classic {
		p.defaults.HashThreshold = classicHashThreshold
	}
	if err := p.read(p.script.source); err != nil {
		return nil, err
	}
	if len(p.loops) > 0 && !p.halted {
		return nil, &Error{p.loops[0].Position, "the loop has no endloop"}
	}
	if syntax == Common {
		return p.script, requireSharedLabels(p.script)
	}
	return p.script, nil
}

// read parses a whole file.
func (p *parser) read(s *source) error {
	outer := p.source
	p.source = s
	p.including = append(p.including, s.path)
	defer func() {
		p.source = outer
		p.including = p.including[:len(p.including)-1]
	}()
	if first := s.peek(); strings.HasPrefix(first, "\xff\xfe") || strings.HasPrefix(first, "\xfe\xff") {
		return &Error{Position{s.path, 1}, "the file is in UTF-16; save it as UTF-8"}
	}
	for !s.atEnd() && !p.halted {
		header := strings.TrimSpace(s.take())
		if header == "" || isComment(header) {
			continue
		}
		at := s.position()
		err := p.directive(header)
		if _, isPlaced := errors.AsType[*Error](err); isPlaced {
			return err
		}
		if errors.Is(err, errUnknown) {
			err = p.explainUnknown(header)
		}
		if err != nil {
			return &Error{at, err.Error()}
		}
	}
	return nil
}

// directive parses whatever starts with a line: a record, a condition or a control line.
func (p *parser) directive(header string) error {
	words := strings.Fields(header)
	if i := slices.IndexFunc(words, isComment); i > 0 {
		words = words[:i]
	}
	var err error
	switch p.syntax {
	case DuckDB:
		err = p.duckDBDirective(words)
	case Cockroach:
		err = p.cockroachDirective(header, words)
	default:
		err = p.rustDirective(header, words)
	}
	if errors.Is(err, errUnknown) {
		return p.sharedDirective(words)
	}
	return err
}

// sharedDirective parses the control lines that every family has.
func (p *parser) sharedDirective(words []string) error {
	switch keyword := words[0]; {
	case (keyword == "skipif" || keyword == "onlyif") && len(words) == 2:
		p.condition(keyword, p.hasLabel(words[1]))
	case keyword == "halt":
		p.halted = p.applies()
	case keyword == "hash-threshold" && len(words) == 2:
		threshold, err := count(keyword, words[1])
		if p.applies() {
			p.defaults.HashThreshold = threshold
		}
		return err
	default:
		return errUnknown
	}
	return nil
}

func (p *parser) condition(keyword string, holds bool) {
	p.upcoming.skip = p.upcoming.skip || holds == (keyword == "skipif")
}

// applies reports whether the directive that is being read is not skipped. It uses up the conditions.
func (p *parser) applies() bool {
	skipped := p.upcoming.skip || p.skipping
	p.upcoming = upcoming{}
	return !skipped
}

// add appends a step to the innermost loop or to the script, unless it is skipped.
func (p *parser) add(step Step) {
	if !p.applies() {
		return
	}
	steps := &p.script.Steps
	if len(p.loops) > 0 {
		steps = &p.loops[len(p.loops)-1].Body
	}
	*steps = append(*steps, step)
}

func (p *parser) addPause(text string) error {
	length, err := duration(text)
	p.add(Pause(length))
	return err
}

// newRecord starts a record whose header has just been taken, and reads its text.
func (p *parser) newRecord(kind Kind) *Record {
	r := p.defaults
	r.Position = p.position()
	r.Kind = kind
	r.Guards = p.upcoming.guards
	r.Rewritable = len(p.including) == 1 && len(p.loops) == 0
	if p.upcoming.connection != "" {
		r.Connection = p.upcoming.connection
	}
	lines := p.takeUntil(p.atEndOfText)
	if kind != System && p.syntax != Rust {
		lines = slices.DeleteFunc(lines, isComment)
	}
	r.Text = strings.Join(lines, "\n")
	return &r
}

// readResults reads what follows a record's "----", if it has one, up to the line at which stop holds.
func (p *parser) readResults(r *Record, stop func() bool) {
	r.resultStart = p.next
	if p.peek() == separator {
		p.take()
		r.HasResults = true
		r.Expected = p.takeUntil(stop)
	}
	r.resultEnd = p.next
}

var recordHeader = regexp.MustCompile(`(?m)^(?:statement\s+(?:ok|error|count)\b|query\s+(?:error\b|[ITRB?]+(?:\s|$)))`)

// addRecord checks a record that has been read, and adds it.
func (p *parser) addRecord(r *Record) error {
	mayHaveHeader := strings.Contains(r.Text, "statement") || strings.Contains(r.Text, "query")
	switch {
	case r.Text == "":
		return errors.New("the record has no SQL")
	case mayHaveHeader && recordHeader.MatchString(r.Text):
		return errors.New("the record runs into the next; put a blank line between them")
	case r.HasResults && r.Error == nil && (r.Kind == Statement || r.Kind == Let):
		return errors.New("a statement has no results; use a query record")
	}
	if r.Error != nil && r.Error.Match == Pattern {
		if _, err := regexp.Compile(r.Error.Text); err != nil {
			return err
		}
	}
	p.add(r)
	return nil
}

// count parses the argument of a keyword.
func count(keyword, text string) (int, error) {
	n, err := strconv.Atoi(text)
	if err != nil || n < 0 {
		return 0, fmt.Errorf("%s needs a count, not %q", keyword, text)
	}
	return n, nil
}

// longUnits spells units of time as Go does. Longer names come first.
var longUnits = strings.NewReplacer(" ", "",
	"nanoseconds", "ns", "nanosecond", "ns", "nsec", "ns", "microseconds", "us", "microsecond", "us", "usec", "us",
	"milliseconds", "ms", "millisecond", "ms", "millis", "ms", "milli", "ms", "msec", "ms",
	"seconds", "s", "second", "s", "secs", "s", "sec", "s", "minutes", "m", "minute", "m", "mins", "m", "min", "m")

func duration(text string) (time.Duration, error) { return time.ParseDuration(longUnits.Replace(text)) }

// afterWords returns a line without its first n words.
func afterWords(line string, n int) string {
	for range n {
		line = strings.TrimSpace(line)
		line = line[strings.IndexAny(line+" ", " \t"):]
	}
	return strings.TrimSpace(line)
}

// cutFirst returns the first word, or "", and the others.
func cutFirst(words []string) (string, []string) {
	if len(words) == 0 {
		return "", nil
	}
	return words[0], words[1:]
}
