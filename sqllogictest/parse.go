package sqllogictest

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
)

const defaultHashThreshold = 8

var sortModes = []string{"nosort", "rowsort", "valuesort"}

// scriptParser reads the records that apply to one engine.
type scriptParser struct {
	script
	engine        string
	next          int // index of the next line
	hashThreshold int
	sortMode      string
	// These apply to the next record only.
	skip       bool
	connection string
}

// syntaxError is a malformed record.
type syntaxError struct {
	line    int
	message string
}

func parseScript(text, engine string) (*script, *syntaxError) {
	p := scriptParser{engine: engine, hashThreshold: defaultHashThreshold, sortMode: "nosort"}
	p.lines = slices.Collect(strings.Lines(text))
	if strings.HasPrefix(text, "\xff\xfe") || strings.HasPrefix(text, "\xfe\xff") {
		return nil, &syntaxError{1, "the file is in UTF-16; save it as UTF-8"}
	}
	for p.next < len(p.lines) {
		header := p.take()
		if header == "" || header[0] == '#' {
			continue
		}
		line := p.next
		if strings.Fields(header)[0] == "halt" && !p.skip {
			break
		}
		if err := p.directive(header); err != nil {
			return nil, &syntaxError{line, err.Error()}
		}
	}
	return &p.script, nil
}

// peek returns the next line without its trailing space, or "" at the end.
func (p *scriptParser) peek() string {
	if p.next >= len(p.lines) {
		return ""
	}
	line := p.lines[p.next]
	if p.next == 0 {
		line = strings.TrimPrefix(line, "\uFEFF")
	}
	return strings.TrimRightFunc(line, unicode.IsSpace)
}

func (p *scriptParser) take() string {
	line := p.peek()
	p.next++
	return line
}

// block consumes lines up to a blank one or one that equals end, and returns those that are not comments.
func (p *scriptParser) block(end string) (lines []string) {
	for p.peek() != "" && p.peek() != end {
		if line := p.take(); line[0] != '#' {
			lines = append(lines, line)
		}
	}
	return lines
}

// directive parses whatever starts with the line header: a record, a condition or a control line.
func (p *scriptParser) directive(header string) (err error) {
	words := strings.Fields(header)
	if words[0] == "statement" || words[0] == "query" {
		return p.record(header)
	}
	if i := slices.IndexFunc(words, func(word string) bool { return word[0] == '#' }); i > 0 {
		words = words[:i]
	}
	argument := words[len(words)-1]
	switch form := strings.Join(words[:len(words)-1], " "); {
	case form == "skipif" || form == "onlyif":
		matches := argument == p.engine || argument == "postgres" && p.engine == defaultEngine
		p.skip = p.skip || matches == (form == "skipif")
		return nil
	case form == "connection":
		p.connection = argument
		return nil
	case p.skip && (words[0] == "halt" || form == "hash-threshold" || form == "sleep"): // skipped
	case form == "subtest", form == "control resultmode": // results are read in either layout
	case form == "control sortmode" && slices.Contains(sortModes, argument):
		p.sortMode = argument
	case form == "hash-threshold":
		p.hashThreshold, err = strconv.Atoi(argument)
		if err != nil || p.hashThreshold < 0 {
			return fmt.Errorf("hash-threshold needs a count, not %q", argument)
		}
	case form == "sleep":
		pause := &record{line: p.next}
		pause.sleep, err = time.ParseDuration(argument)
		p.records = append(p.records, pause)
	default:
		return fmt.Errorf("unknown or malformed record %q", header)
	}
	p.skip = false
	return err
}

var (
	errorHeader     = regexp.MustCompile(`^(?:statement|query)\s+error(?:\s+\(([0-9A-Z]{5})\))?(?:\s+(.*))?$`)
	statementHeader = regexp.MustCompile(`^statement\s+(?:ok|count\s+(\d{1,18}))(?:\s+#.*)?$`)
	queryHeader     = regexp.MustCompile(`^query\s+([ITRB?]+)(?:\s+(nosort|rowsort|valuesort))?(?:\s+([^\s#]+))?(?:\s+#.*)?$`)
)

// record parses a statement or a query, whose header line has been consumed.
func (p *scriptParser) record(header string) error {
	r := &record{line: p.next, connection: p.connection, count: anyCount, hashThreshold: p.hashThreshold}
	sql := p.block("----")
	r.sql = strings.Join(sql, "\n")
	r.resultStart = p.next
	if p.peek() == "----" {
		p.take()
		r.expected = p.block("")
	}
	r.resultEnd = p.next
	if err := p.applyHeader(r, header); err != nil {
		return err
	}
	switch {
	case r.sql == "":
		return errors.New("the record has no SQL")
	case slices.ContainsFunc(sql, isHeader):
		return errors.New("the record runs into the next; put a blank line between them")
	case !p.skip:
		p.records = append(p.records, r)
	}
	p.skip = false
	p.connection = ""
	return nil
}

// applyHeader fills in what the header says that the record must give.
func (p *scriptParser) applyHeader(r *record, header string) (err error) {
	if parts := queryHeader.FindStringSubmatch(header); parts != nil {
		r.types = parts[1]
		r.sortMode = cmp.Or(parts[2], p.sortMode)
		r.label = parts[3]
		return nil
	}
	if parts := errorHeader.FindStringSubmatch(header); parts != nil {
		r.wantsError = true
		r.errorCode = parts[1]
		message := regexp.QuoteMeta(strings.Join(r.expected, "\n"))
		r.errorPattern, err = regexp.Compile(cmp.Or(parts[2], message))
		return err
	}
	parts := statementHeader.FindStringSubmatch(header)
	switch {
	case parts == nil:
		return fmt.Errorf("malformed record %q", header)
	case r.resultEnd > r.resultStart:
		return errors.New("a statement has no results; use a query record")
	case parts[1] != "":
		r.count, err = strconv.ParseInt(parts[1], 10, 64)
	}
	return err
}

func isHeader(line string) bool {
	if line[0] != 'q' && line[0] != 's' { // spares most lines the regular expressions
		return false
	}
	return statementHeader.MatchString(line) || queryHeader.MatchString(line) || errorHeader.MatchString(line)
}
