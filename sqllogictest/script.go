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

// record is a statement, a query or a pause.
type record struct {
	line       int // of its header, from 1
	connection string
	sql        string
	sleep      time.Duration

	wantsError   bool
	errorCode    string
	errorPattern *regexp.Regexp
	count        int64 // rows that a statement must affect, or -1

	types, sortMode, label string // types is empty but for a query
	hashThreshold          int
	expected               []string
	// The lines from the "----" to the last result, as indexes into script.lines.
	resultStart, resultEnd int
}

// script is a parsed file.
type script struct {
	lines   []string // as read, with their endings
	records []*record
}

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

// block takes the lines, but for comments, up to a blank one or the given end.
func (p *scriptParser) block(end string) (lines []string) {
	for p.peek() != "" && p.peek() != end {
		if line := p.take(); line[0] != '#' {
			lines = append(lines, line)
		}
	}
	return lines
}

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
	case p.skip && (words[0] == "halt" || form == "hash-threshold" || form == "sleep"):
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

func (p *scriptParser) record(header string) (err error) {
	r := &record{line: p.next, connection: p.connection, count: -1, hashThreshold: p.hashThreshold}
	sql := p.block("----")
	r.sql = strings.Join(sql, "\n")
	r.resultStart = p.next
	if p.peek() == "----" {
		p.take()
		r.expected = p.block("")
	}
	r.resultEnd = p.next
	if parts := queryHeader.FindStringSubmatch(header); parts != nil {
		r.types, r.sortMode, r.label = parts[1], cmp.Or(parts[2], p.sortMode), parts[3]
	} else if parts := errorHeader.FindStringSubmatch(header); parts != nil {
		r.wantsError = true
		r.errorCode = parts[1]
		r.errorPattern, err = regexp.Compile(cmp.Or(parts[2], regexp.QuoteMeta(strings.Join(r.expected, "\n"))))
	} else if parts := statementHeader.FindStringSubmatch(header); parts == nil {
		err = fmt.Errorf("malformed record %q", header)
	} else if r.resultEnd > r.resultStart {
		err = errors.New("a statement has no results; use a query record")
	} else if parts[1] != "" {
		r.count, err = strconv.ParseInt(parts[1], 10, 64)
	}
	isHeader := func(line string) bool {
		return (line[0] == 'q' || line[0] == 's') && (statementHeader.MatchString(line) || queryHeader.MatchString(line) || errorHeader.MatchString(line))
	}
	switch {
	case err != nil:
		return err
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

// rewritten returns the script's text with new results for some queries.
func (s *script) rewritten(results map[*record][]string) string {
	var text strings.Builder
	copied := 0
	for _, r := range s.records {
		lines, ok := results[r]
		if !ok {
			continue
		}
		newline := "\n"
		if strings.HasSuffix(s.lines[r.line-1], "\r\n") {
			newline = "\r\n"
		}
		before := strings.Join(s.lines[copied:r.resultStart], "")
		text.WriteString(strings.TrimSuffix(before, newline) + newline)
		for _, line := range append([]string{"----"}, lines...) {
			text.WriteString(line + newline)
		}
		copied = r.resultEnd
	}
	return text.String() + strings.Join(s.lines[copied:], "")
}
