package play

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/txdb/txdb/internal/isolab/spec"
	"github.com/txdb/txdb/internal/isolab/target"
)

// binding is the value of a variable, as an SQL literal, and the action that gave it.
type binding struct {
	literal string
	source  *Action
}

// variables holds the variables that have been set in a run. Any other is NULL.
type variables map[spec.Variable]binding

// bind returns SQL with the values in place of the variables, and the actions that those came from.
func (v variables) bind(s *spec.Spec, sql string, session int) (bound string, sources []*Action) {
	bound = s.Bind(sql, session, func(name spec.Variable) string {
		value, isSet := v[name]
		sources = append(sources, value.source)
		if !isSet {
			return "NULL"
		}
		return value.literal
	})
	return bound, sources
}

// assign sets the variables of a finished action: to the columns of its last statement's first row, or else to the
// number of rows that this changed. After an error, or if there is no row, they are NULL.
func (r *run) assign(a *Action) error {
	if a.Into == nil || a.Skipped {
		return nil
	}
	literals := slices.Repeat([]string{"NULL"}, len(a.Into))
	if a.Error == nil && len(a.Results) > 0 {
		var err error
		literals, err = r.literals(a, a.Results[len(a.Results)-1])
		if err != nil {
			return err
		}
	}
	for i, name := range a.Into {
		r.variables[spec.Variable{Session: a.Session, Name: name}] = binding{literals[i], a}
	}
	return nil
}

// literals returns a value for each of an action's variables.
func (r *run) literals(a *Action, result target.Result) (literals []string, err error) {
	if result.Rows == nil {
		count := result.Tag[strings.LastIndex(result.Tag, " ")+1:]
		if len(a.Into) > 1 || strings.Trim(count, "0123456789") != "" {
			return nil, a.Mistake(fmt.Sprintf("%s gives %s, which has no value for %s", a.Name, result.Tag, a.Into[len(a.Into)-1]))
		}
		return []string{count}, nil
	}
	if len(result.Columns) < len(a.Into) {
		return nil, a.Mistake(fmt.Sprintf("%s returns no column for %s", a.Name, a.Into[len(result.Columns)]))
	}
	for i := range a.Into {
		var value *string
		if len(result.Rows) > 0 {
			value = result.Rows[0][i]
		}
		literals = append(literals, r.Spec.Dialect.TypedLiteral(value, result.Types[i]))
	}
	return literals, nil
}

// skips reports whether a step is not to be sent.
func (r *run) skips(ctx context.Context, step *spec.Block) (bool, error) {
	if step.Commits != nil {
		last := r.last[step.Session]
		return last == nil || last.Block != step.Commits || last.Skipped, nil
	}
	if step.If == nil {
		return false, nil
	}
	condition, _ := r.variables.bind(r.Spec, step.If.SQL, step.Session)
	holds, err := r.Database.admin.Value(ctx, "SELECT CASE WHEN ("+strings.TrimSuffix(condition, ";")+"\n) THEN 1 ELSE 0 END")
	if failure := FailureOf(err, step.If, 0); failure != nil {
		failure.Line = step.If.Line
		return false, SpecError(step.If, failure)
	}
	return holds != "1", err
}
