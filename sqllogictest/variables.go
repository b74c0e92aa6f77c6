package sqllogictest

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/txdb/txdb/sqllogictest/internal/script"
)

// errNoVariable is worded as the Rust runner's scripts expect.
var errNoVariable = errors.New("No such variable") //nolint:staticcheck // see above

// builtinVariables are those that every script has.
var builtinVariables = []string{"__TEST_DIR__", "__DATABASE__", "__NOW__"}

// lookUp returns the value of a variable that the script or the runner defines.
func (p *player) lookUp(name string) (string, error) {
	if value, ok := p.variables[name]; ok {
		return value, nil
	}
	switch name {
	case "__TEST_DIR__", "TEST_DIR":
		return p.testDir()
	case "__DATABASE__":
		return p.config.Database, nil
	case "__NOW__":
		return strconv.FormatInt(time.Now().UnixNano(), 10), nil
	}
	return "", fmt.Errorf("%w: $%s", errNoVariable, name)
}

// environment returns all variables as NAME=value.
func (p *player) environment() (pairs []string, _ error) {
	for _, name := range slices.AppendSeq(slices.Clone(builtinVariables), maps.Keys(p.variables)) {
		value, err := p.lookUp(name)
		if err != nil {
			return nil, err
		}
		pairs = append(pairs, name+"="+value)
	}
	return pairs, nil
}

// assign puts a query's one row into variables, and says what is wrong if it cannot.
func (p *player) assign(names []string, rows [][][]byte) string {
	if len(rows) != 1 || len(rows[0]) != len(names) {
		return fmt.Sprintf("let needs one row of %d columns", len(names))
	}
	for i, name := range names {
		p.variables[name] = string(rows[0][i])
		if rows[0][i] == nil {
			p.variables[name] = "NULL"
		}
	}
	return ""
}

var (
	duckDBVariable    = regexp.MustCompile(`\$?\{(\w+)\}|(__TEST_DIR__)`)
	cockroachVariable = regexp.MustCompile(`\$([a-zA-Z_]\w*)`)
	// rustToken is an escaped character, $name, ${name} or ${name:default}. A default may hold one more level of braces.
	rustToken = regexp.MustCompile(`\\([$\\:{}])|\$(\w+)|\$\{(\w+)(:(?:\\.|[^{}]|\{[^{}]*\})*)?\}`)
)

// substituted returns a record with its variables replaced, as its family does that.
func (p *player) substituted(written *script.Record) (_ *script.Record, err error) {
	if !written.Substitute {
		return written, nil
	}
	r := *written
	switch p.syntax {
	case script.Cockroach:
		r.Text = p.replaceKnown(cockroachVariable, r.Text)
	case script.DuckDB:
		replace := func(text string) string { return p.replaceKnown(duckDBVariable, text) }
		r.Text = replace(r.Text)
		r.Connection = replace(r.Connection)
		r.Label = replace(r.Label)
		r.Expected = slices.Clone(r.Expected)
		for i, line := range r.Expected {
			r.Expected[i] = replace(line)
		}
		if r.Error != nil {
			r.Error = new(*r.Error)
			r.Error.Text = replace(r.Error.Text)
		}
	default:
		r.Text, err = p.expand(r.Text)
	}
	return &r, err
}

// replaceKnown replaces the variables that exist. What only looks like one, such as the array {a}, stays.
func (p *player) replaceKnown(variable *regexp.Regexp, text string) string {
	return variable.ReplaceAllStringFunc(text, func(token string) string {
		value, err := p.lookUp(cmp.Or(variable.FindStringSubmatch(token)[1:]...))
		if err != nil {
			return token
		}
		return value
	})
}

// expand replaces variables as the Rust runner does, which also reads the environment.
func (p *player) expand(text string) (expanded string, failure error) {
	expanded = rustToken.ReplaceAllStringFunc(text, func(token string) string {
		parts := rustToken.FindStringSubmatch(token)
		escaped, name, fallback := parts[1], cmp.Or(parts[2], parts[3]), parts[4]
		if escaped != "" {
			return escaped
		}
		value, err := p.lookUp(name)
		if errors.Is(err, errNoVariable) {
			if inherited, isSet := os.LookupEnv(name); isSet {
				return inherited
			}
			if fallback != "" {
				value, err = p.expand(fallback[1:])
			}
		}
		failure = cmp.Or(failure, err)
		return value
	})
	return expanded, failure
}

func (p *player) passesGuards(r *script.Record) bool {
	return !slices.ContainsFunc(r.Guards, func(g script.Guard) bool {
		holds := !slices.ContainsFunc(g.Comparisons, func(c script.Comparison) bool { return !p.holds(c) })
		return holds == g.Skips
	})
}

func (p *player) holds(c script.Comparison) bool {
	value := p.variables[c.Variable]
	switch order := cmp.Compare(number(value), number(c.Value)); c.Operator {
	case "=":
		return value == c.Value
	case "<>":
		return value != c.Value
	case "<":
		return order < 0
	case "<=":
		return order <= 0
	case ">":
		return order > 0
	default:
		return order >= 0
	}
}
