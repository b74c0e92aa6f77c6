package script

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// A line of one family often is a valid line of another, with another meaning. This file tells them apart.

// connectionName is how DuckDB's scripts usually name a connection.
const connectionName = `(?:con|conn|connection)(?:_?\d+|_?[a-zA-Z])?`

var foreignLines = []struct {
	syntax  Syntax
	pattern *regexp.Regexp
}{
	{Cockroach, regexp.MustCompile(`^(?:(?:statement|query)\s+error\s+(?:pgcode\s|\^?pq:)|statement\s+(?:notice|async)\b|query\s+empty\b|` +
		`query\s+[A-Z_]+\s+(?:(?:colnames|noticetrace|async|retry)(?:,|$|\s+\S+$)|\w+,\w|(?:partialsort|match)\()|let\s+\$|` +
		`(?:skipif|onlyif)\s+config\s|(?:user|repeat|retry|awaitstatement|awaitquery|skip)(?:\s|$))`)},
	{DuckDB, regexp.MustCompile(`^(?:statement\s+(?:ok\s+\w+$|maybe\b|error\s+` + connectionName + `$)|` +
		`query\s+[A-Z]+\s+` + connectionName + `(?:\s|$)|sleep\s+\d+\s+\w+$|(?:skipif|onlyif)\s+\w+[<>=]|` +
		`(?:require|require-env|test-env|mode|loop|foreach|concurrentloop|concurrentforeach|endloop|load|restart|reconnect)(?:\s|$))`)},
}

// isUsualHeader holds for most headers, which spares them the patterns.
func isUsualHeader(header string) bool {
	return header == "statement ok" || strings.Contains(header, "sort") && !strings.ContainsAny(header, ",(") && header[0] == 'q'
}

// foreignSyntaxOf returns the family, other than Classic and Rust, that a line belongs to, or "".
func foreignSyntaxOf(header string) Syntax {
	if isUsualHeader(header) {
		return ""
	}
	for _, foreign := range foreignLines {
		if foreign.pattern.MatchString(header) {
			return foreign.syntax
		}
	}
	return ""
}

func needsFlag(syntax Syntax, why string) error {
	return fmt.Errorf("%s; that needs --syntax %s", why, syntax)
}

// explainUnknown returns the error for a line that the parser's family does not have.
func (p *parser) explainUnknown(header string) error {
	syntax := foreignSyntaxOf(header)
	if syntax == "" && slices.Contains([]string{"system", "connection", "control", "include", "let", "sleep"}, strings.Fields(header)[0]) {
		syntax = Rust
	}
	if syntax == "" || syntax == p.syntax || syntax == Rust && p.syntax == Common {
		return fmt.Errorf("%w %q", errUnknown, header)
	}
	return needsFlag(syntax, fmt.Sprintf("%q is of another family", header))
}

// requireSharedLabels refuses a word after a query's types that is the label of no other query, and so may name a connection.
func requireSharedLabels(s *Script) error {
	uses := map[string]int{}
	for _, step := range s.Steps {
		if r, ok := step.(*Record); ok {
			uses[r.Label]++
		}
	}
	for _, r := range s.bareLabels {
		if uses[r.Label] == 1 {
			return &Error{r.Position, fmt.Sprintf("no other query has the label %q. If it is one, write %s before it; "+
				"a connection needs --syntax duckdb", r.Label, r.Sort)}
		}
	}
	return nil
}
