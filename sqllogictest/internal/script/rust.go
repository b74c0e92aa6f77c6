package script

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// The format of sqllogictest-rs extends the classic one, so this file reads both.

func (p *parser) rustDirective(header string, words []string) error {
	keyword, args := cutFirst(words)
	switch {
	case keyword == "statement" || keyword == "query":
		return p.rustRecord(header, words)
	case p.syntax == Classic:
		return errUnknown
	case keyword == "connection" && len(args) == 1:
		p.upcoming.connection = args[0]
	case keyword == "subtest":
	case keyword == "sleep" && len(args) == 1:
		return p.addPause(args[0])
	case keyword == "control" && len(args) == 2:
		return p.control(args[0], args[1])
	case keyword == "include" && len(args) == 1:
		return p.include(args[0])
	case keyword == "system" && len(args) > 0 && args[0] == "ok":
		return p.system(args[1:])
	case keyword == "let" && len(args) > 0 && args[0][0] != '$':
		r := p.newRecord(Let)
		r.Variables = strings.Fields(strings.ReplaceAll(strings.Join(args, " "), ",", " "))
		p.readResults(r, p.atBlank)
		return p.addRecord(r)
	default:
		return errUnknown
	}
	return nil
}

func (p *parser) control(name, value string) error {
	changed := p.defaults
	switch {
	case name == "sortmode" && slices.Contains(sortModes, value):
		changed.Sort = value
	case name == "substitution" && (value == "on" || value == "off"):
		changed.Substitute = value == "on"
	case name == "resultmode" && (value == "rowwise" || value == "valuewise"): // results are read in either layout
	default:
		return errUnknown
	}
	if p.applies() {
		p.defaults = changed
	}
	return nil
}

// include reads the files that match a pattern, which is relative to the file that has it.
func (p *parser) include(pattern string) error {
	if !p.applies() {
		return nil
	}
	if !filepath.IsAbs(pattern) {
		pattern = filepath.Join(escapeGlob.Replace(filepath.Dir(p.path)), pattern)
	}
	paths, err := filepath.Glob(pattern)
	if err != nil || len(paths) == 0 {
		return fmt.Errorf("no file matches %s", pattern)
	}
	for _, path := range paths {
		if slices.ContainsFunc(p.including, func(outer string) bool { return filepath.Clean(outer) == path }) {
			return fmt.Errorf("%s includes itself", path)
		}
		text, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		if err := p.read(newSource(path, string(text))); err != nil {
			return err
		}
	}
	return nil
}

var escapeGlob = strings.NewReplacer("[", "[[]", "*", "[*]", "?", "[?]")

func (p *parser) system(args []string) error {
	r := p.newRecord(System)
	args, err := cutRetry(r, args)
	if err != nil {
		return err
	}
	if len(args) > 0 {
		return errUnknown
	}
	p.readResults(r, p.atEndOfMessage)
	if p.script.Shell == nil && !p.upcoming.skip {
		p.script.Shell = &r.Position
	}
	return p.addRecord(r)
}

// cutRetry reads the "retry N backoff D" that ends a header, if there is one, and returns the words before it.
func cutRetry(r *Record, words []string) (_ []string, err error) {
	start := len(words) - 4
	if start < 0 || words[start] != "retry" || words[start+2] != "backoff" {
		return words, nil
	}
	r.Attempts, err = count("retry", words[start+1])
	if err != nil || r.Attempts == 0 {
		return nil, fmt.Errorf("retry needs at least one attempt, not %q", words[start+1])
	}
	r.Backoff, err = duration(words[start+3])
	return words[:start], err
}

var rustKeywords = strings.Fields("statement query system let connection skipif onlyif halt hash-threshold control sleep subtest include")

// atEndOfMessage holds at two blank lines, and at one that a directive or a comment follows.
func (p *parser) atEndOfMessage() bool {
	if !p.atBlank() || p.syntax == Rust {
		return p.atTwoBlanks()
	}
	keyword, _, _ := strings.Cut(p.line(p.next+1), " ")
	return keyword == "" || isComment(keyword) || slices.Contains(rustKeywords, keyword)
}

func (p *parser) rustRecord(header string, words []string) (err error) {
	if p.syntax == Common && foreignSyntaxOf(header) != "" {
		return errUnknown
	}
	r := p.newRecord(Statement)
	words, err = cutRetry(r, words)
	if err != nil {
		return err
	}
	form, args := cutFirst(words[1:])
	switch {
	case form == "error":
		message := afterWords(header, 2)
		if r.Backoff != 0 || r.Attempts != 1 || len(args) == 0 {
			message = strings.Join(args, " ")
		}
		err = p.rustError(r, message)
	case words[0] == "query":
		err = p.rustQuery(r, form, args)
	case form == "ok" && len(args) == 0:
		p.readResults(r, p.atBlank)
	case form == "count" && len(args) == 1:
		p.readResults(r, p.atBlank)
		var rows int
		rows, err = count(form, args[0])
		r.Count = int64(rows)
	default:
		return errUnknown
	}
	if err != nil {
		return err
	}
	return p.addRecord(r)
}

var sqlStateAndPattern = regexp.MustCompile(`^\(([0-9A-Z]{5})\)(?:\s+(.*))?$`)

func (p *parser) rustError(r *Record, pattern string) error {
	r.Error = &ExpectedError{Text: pattern, Match: Pattern}
	if parts := sqlStateAndPattern.FindStringSubmatch(pattern); parts != nil {
		r.Error.Code = parts[1]
		r.Error.Text = parts[2]
	}
	p.readResults(r, p.atEndOfMessage)
	message := strings.Join(r.Expected, "\n")
	switch {
	case !r.HasResults:
		return nil
	case r.Error.Text != "":
		return needsFlag(DuckDB, "the error has text both in its header and after "+separator)
	case p.syntax == Common && hasRegexMarker(message):
		return needsFlag(DuckDB, "the message starts with a marker")
	case p.syntax == Rust && message != "":
		r.Error.Match = Equals
	default:
		r.Error.Match = Contains
	}
	r.Error.Text = message
	return nil
}

var typeLetters = regexp.MustCompile(`^[A-Z?_]*$`)

func (p *parser) rustQuery(r *Record, types string, args []string) error {
	r.Kind = Query
	r.Types = types
	if len(args) > 0 && slices.Contains(sortModes, args[0]) {
		r.Sort, args = cutFirst(args)
	} else if len(args) > 0 && p.syntax == Common {
		p.script.bareLabels = append(p.script.bareLabels, r)
	}
	r.Label, args = cutFirst(args)
	if len(args) > 0 || p.syntax != Rust && !typeLetters.MatchString(types) {
		return errUnknown
	}
	p.readResults(r, p.atBlank)
	switch p.syntax {
	case Classic:
		r.Expected = slices.DeleteFunc(r.Expected, isComment)
	case Rust:
		r.Label = "" // that runner compares no labels
	}
	return nil
}
