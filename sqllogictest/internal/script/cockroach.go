package script

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A record with "retry" is tried for 45 s.
const (
	cockroachAttempts = 450
	cockroachBackoff  = 100 * time.Millisecond
)

func (p *parser) cockroachDirective(header string, words []string) (err error) {
	keyword, args := cutFirst(words)
	first, rest := cutFirst(args)
	switch {
	case keyword == "statement" || keyword == "query":
		return p.cockroachRecord(header, keyword, args)
	case keyword == "let" && len(args) == 1 && first[0] == '$':
		r := p.newRecord(Let)
		r.Variables = []string{first[1:]}
		p.readResults(r, p.atBlank)
		return p.addRecord(r)
	case (keyword == "skipif" || keyword == "onlyif") && first == "config" && len(rest) > 0:
		p.condition(keyword, slices.ContainsFunc(rest, p.hasLabel))
	case keyword == "skip":
		p.require(words, first == "under") // "skip under race" and the like name builds of CockroachDB
	case keyword == "user" && first != "":
		p.changeUser(first, slices.Contains(rest, "newsession"))
	case keyword == "repeat" && len(args) == 1:
		p.upcoming.repeat, err = count(keyword, first)
	case keyword == "retry" && len(args) == 0:
		p.upcoming.retry = true
	case (keyword == "awaitstatement" || keyword == "awaitquery") && len(args) == 1:
		p.add(Await{p.position(), first})
	case keyword == "sleep" && len(args) == 1:
		return p.addPause(first)
	case keyword == "subtest":
	default:
		return errUnknown
	}
	return err
}

// changeUser moves the records that follow to a user's connection. The user root is that of the DSN.
func (p *parser) changeUser(name string, newSession bool) {
	if !p.applies() {
		return
	}
	if p.sessions == nil {
		p.sessions = map[string]int{}
	}
	if newSession {
		p.sessions[name]++
	}
	p.defaults.Connection = ""
	p.defaults.User = ""
	if name != "root" {
		p.defaults.User = name
	}
	if name != "root" || p.sessions[name] > 0 {
		p.defaults.Connection = fmt.Sprintf("%s %d", name, p.sessions[name])
	}
}

func (p *parser) cockroachRecord(header, keyword string, args []string) (err error) {
	r := p.newRecord(Statement)
	if p.upcoming.retry {
		r.retryForLong()
	}
	skipped := 2
	if keyword == "statement" && len(args) > 2 && args[0] == "async" {
		r.Async = args[1]
		args = args[2:]
		skipped += 2
	}
	p.readCockroachResults(r)
	switch form, rest := cutFirst(args); {
	case form == "error":
		r.Error = &ExpectedError{Text: afterWords(header, skipped), Match: Pattern}
		if len(rest) > 1 && rest[0] == "pgcode" {
			r.Error.Code = rest[1]
			r.Error.Text = afterWords(header, skipped+2)
		}
	case keyword == "query":
		err = cockroachQuery(r, form, rest)
	case form == "notice":
		r.Notice, err = regexp.Compile(afterWords(header, skipped))
	case form == "count" && len(rest) == 1:
		var rows int
		rows, err = count(form, rest[0])
		r.Count = int64(rows)
	case form != "ok" || len(rest) > 0:
		return errUnknown
	}
	if err != nil {
		return err
	}
	if p.upcoming.repeat <= 1 {
		return p.addRecord(r)
	}
	return p.addRepeated(r, p.upcoming.repeat)
}

func (r *Record) retryForLong() {
	r.Attempts = cockroachAttempts
	r.Backoff = cockroachBackoff
}

func (p *parser) addRepeated(r *Record, times int) error {
	r.Rewritable = false
	if err := p.startLoop("loop", "repetition", []string{"0", strconv.Itoa(times)}); err != nil {
		return err
	}
	err := p.addRecord(r)
	p.loops = p.loops[:len(p.loops)-1]
	return err
}

// readCockroachResults also reads those that may hold blank lines, which stand between two pairs of separators.
func (p *parser) readCockroachResults(r *Record) {
	atPair := func() bool { return p.peek() == separator && p.line(p.next+1) == separator }
	if !atPair() {
		p.readResults(r, p.atBlank)
		return
	}
	r.resultStart = p.next
	p.next += 2
	r.HasResults = true
	r.Expected = p.takeUntil(atPair)
	p.next = min(p.next+2, len(p.lines))
	r.resultEnd = p.next
}

var queryOption = regexp.MustCompile(`([\w=-]+)(?:\((.*?)\))?(?:,|$)`)

func cockroachQuery(r *Record, types string, args []string) error {
	r.Kind = Query
	if types != "empty" {
		r.Types = types
	}
	options, args := cutFirst(args)
	r.Label, args = cutFirst(args)
	if len(args) > 0 || types == "" || !typeLetters.MatchString(r.Types) {
		return errUnknown
	}
	for _, option := range queryOption.FindAllStringSubmatch(options, -1) {
		if err := r.applyOption(option[1], option[2]); err != nil {
			return err
		}
	}
	return nil
}

func (r *Record) applyOption(name, argument string) (err error) {
	switch name {
	case NoSort, RowSort, ValueSort:
		r.Sort = name
	case PartialSort:
		r.Sort = name
		for text := range strings.SplitSeq(argument, ",") {
			column, err := strconv.Atoi(text)
			if err != nil || column < 1 || column > len(r.Types) {
				return fmt.Errorf("partialsort has no column %q", text)
			}
			r.SortColumns = append(r.SortColumns, column-1)
		}
	case "colnames":
		r.ColumnNames = true
	case "noticetrace":
		r.Notices = true
	case "match":
		r.Filter, err = regexp.Compile(argument)
	case "retry":
		r.retryForLong()
	case "async":
		r.Async = r.Label
		r.Label = ""
	default:
		return fmt.Errorf("the option %s is not supported", name)
	}
	return err
}
