package script

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// The markers that make an expected value or message a regular expression, which all of it must match, or must not.
const (
	RegexMarker    = "<REGEX>:"
	NotRegexMarker = "<!REGEX>:"
)

func hasRegexMarker(text string) bool {
	return strings.HasPrefix(text, RegexMarker) || strings.HasPrefix(text, NotRegexMarker)
}

// metRequirements only rule out ways of building and running DuckDB, so any other server meets them.
var metRequirements = strings.Fields(`64bit notwindows notmingw notmusl nothreadsan noforcestorage skip_reload strinline longdouble
	vector_size block_size no_alternative_verify noalternativeverify no_vector_verification no_extension_autoloading no_latest_storage`)

func (p *parser) duckDBDirective(words []string) error {
	keyword, args := cutFirst(words)
	first, rest := cutFirst(args)
	switch {
	case keyword == "statement":
		return p.duckDBStatement(first, rest)
	case keyword == "query" && first != "error" && first != "":
		return p.duckDBQuery(first, rest)
	case (keyword == "skipif" || keyword == "onlyif") && strings.ContainsAny(first, "<=>"):
		return p.guard(keyword, first)
	case keyword == "mode":
		return p.mode(first)
	case keyword == "require" && first != "":
		p.require(words, slices.Contains(metRequirements, first) || p.hasLabel(first))
	case keyword == "require-env" && first != "":
		value, isSet := os.LookupEnv(first)
		p.require(words, isSet && (len(rest) == 0 || value == rest[0]))
		p.define(first, value)
	case keyword == "test-env" && len(rest) == 1:
		value, isSet := os.LookupEnv(first)
		if !isSet {
			value = rest[0]
		}
		p.define(first, value)
	case slices.Contains([]string{"loop", "foreach", "concurrentloop", "concurrentforeach"}, keyword) && len(rest) > 0:
		return p.startLoop(keyword, first, rest)
	case keyword == "endloop" && len(p.loops) == 0:
		return errors.New("endloop has no loop")
	case keyword == "endloop":
		p.loops = p.loops[:len(p.loops)-1]
	case keyword == "load" || keyword == "restart" || keyword == "reconnect":
		if slices.ContainsFunc(p.loops, func(l openLoop) bool { return l.Concurrent }) {
			return fmt.Errorf("%s cannot be in a concurrent loop", keyword)
		}
		p.add(Reopen{Load: keyword == "load", Database: first, ReadOnly: slices.Contains(rest, "readonly")})
	case keyword == "sleep":
		return p.addPause(strings.Join(args, ""))
	case keyword == "reset" && first == "label" && len(rest) == 1:
		p.add(ResetLabel(rest[0]))
	case keyword == "tags":
	default:
		return errUnknown
	}
	return nil
}

func (p *parser) duckDBStatement(form string, args []string) error {
	r := p.newRecord(Statement)
	r.Connection, args = cutFirst(args)
	p.readResults(r, p.atBlank)
	switch {
	case len(args) > 0:
		return errUnknown
	case form == "error" || form == "maybe":
		r.Error = &ExpectedError{Text: strings.Join(r.Expected, "\n"), Optional: form == "maybe"}
	case form != "ok":
		return errUnknown
	}
	return p.addRecord(r)
}

func (p *parser) duckDBQuery(types string, args []string) error {
	r := p.newRecord(Query)
	r.Types = types
	switch option, _ := cutFirst(args); {
	case option == "sort":
		r.Sort = RowSort
	case slices.Contains(sortModes, option):
		r.Sort = option
	default:
		r.Connection = option
	}
	if len(args) > 2 || !typeLetters.MatchString(types) {
		return errUnknown
	}
	if len(args) == 2 {
		r.Label = args[1]
	}
	p.readResults(r, p.atBlank)
	return p.addRecord(r)
}

func (p *parser) mode(name string) error {
	switch name {
	case "skip", "unskip":
		p.skipping = name == "skip"
	case "output_result", "output_hash", "no_output", "debug": // these change only what DuckDB's runner prints
	default:
		return errUnknown
	}
	return nil
}

// require ends the script if a requirement is not met.
func (p *parser) require(words []string, isMet bool) {
	if p.applies() && !isMet {
		p.script.Unmet = strings.Join(words, " ")
		p.halted = true
	}
}

func (p *parser) define(name, value string) {
	if p.script.Variables == nil {
		p.script.Variables = map[string]string{}
	}
	p.script.Variables[name] = value
}

var comparison = regexp.MustCompile(`^(\w+)(<>|<=|>=|<|>|=)(.+)$`)

func (p *parser) guard(keyword, text string) error {
	guard := Guard{Skips: keyword == "skipif"}
	for part := range strings.SplitSeq(text, "&&") {
		parts := comparison.FindStringSubmatch(part)
		if parts == nil {
			return errUnknown
		}
		if !slices.ContainsFunc(p.loops, func(l openLoop) bool { return slices.Contains(l.Variables, parts[1]) }) {
			return fmt.Errorf("%s is no variable of a loop", parts[1])
		}
		guard.Comparisons = append(guard.Comparisons, Comparison{parts[1], parts[2], parts[3]})
	}
	p.upcoming.guards = append(p.upcoming.guards, guard)
	return nil
}

func (p *parser) startLoop(keyword, variables string, args []string) (err error) {
	loop := &Loop{Variables: strings.Split(variables, ","), Concurrent: strings.HasPrefix(keyword, "concurrent")}
	if strings.HasSuffix(keyword, "foreach") {
		err = loop.overWords(args)
	} else {
		err = loop.overRange(args)
	}
	p.add(loop)
	p.loops = append(p.loops, openLoop{loop, p.position()})
	return err
}

// overRange counts from the first bound up to the second, which it leaves out.
func (l *Loop) overRange(bounds []string) error {
	if len(bounds) != 2 || len(l.Variables) != 1 {
		return errors.New("loop needs a variable and two bounds")
	}
	start, startErr := strconv.Atoi(bounds[0])
	end, endErr := strconv.Atoi(bounds[1])
	if startErr != nil || endErr != nil {
		return errors.New("the bounds of a loop must be integers")
	}
	l.Values = func(yield func([]string) bool) {
		for i := start; i < end && yield([]string{strconv.Itoa(i)}); i++ {
		}
	}
	return nil
}

const (
	signedTypes   = "tinyint smallint integer bigint hugeint"
	unsignedTypes = "utinyint usmallint uinteger ubigint uhugeint"
	numericTypes  = signedTypes + " " + unsignedTypes + " float double"
)

var wordGroups = strings.NewReplacer("<signed>", signedTypes, "<unsigned>", unsignedTypes, "<integral>", signedTypes+" "+unsignedTypes,
	"<numeric>", numericTypes, "<alltypes>", numericTypes+" bool interval varchar")

// overWords takes each word in turn. One that starts with ! removes an earlier one.
func (l *Loop) overWords(args []string) error {
	var values [][]string
	for word := range strings.FieldsSeq(wordGroups.Replace(strings.Join(args, " "))) {
		removed := slices.IndexFunc(values, func(earlier []string) bool { return "!"+earlier[0] == word })
		parts := []string{word}
		if len(l.Variables) > 1 {
			parts = strings.Split(word, ",")
		}
		switch {
		case removed >= 0:
			values = slices.Delete(values, removed, removed+1)
		case len(parts) != len(l.Variables):
			return fmt.Errorf("%q has not one value for each of %d variables", word, len(l.Variables))
		default:
			values = append(values, parts)
		}
	}
	l.Values = slices.Values(values)
	return nil
}
