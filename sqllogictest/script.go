package sqllogictest

import (
	"regexp"
	"strings"
	"time"
)

// record is a statement, a query or a pause.
type record struct {
	line       int // of its header, from 1
	connection string
	sql        string
	sleep      time.Duration

	wantsError   bool
	errorCode    string
	errorPattern *regexp.Regexp
	count        int64 // rows that a statement must affect, or anyCount

	types, sortMode, label string // types is empty unless the record is a query
	hashThreshold          int
	expected               []string
	// The lines from the "----" to the last result, as indexes into script.lines.
	resultStart, resultEnd int
}

// anyCount is the count of a record that does not say how many rows it affects.
const anyCount = -1

func (r *record) isPause() bool { return r.sql == "" }
func (r *record) isQuery() bool { return r.types != "" }

// script is a parsed file.
type script struct {
	lines   []string // as read, with their endings
	records []*record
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
