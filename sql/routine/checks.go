package routine

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/plpgsql"
	"github.com/txdb/txdb/sql/types"
)

// extraCheck reports a doubtful construct as plpgsql.extra_errors and plpgsql.extra_warnings ask. By default they ask nothing.
func (r *Runner) extraCheck(name string, problem func() *pgerr.Error) error {
	lists := func(setting string) bool {
		checks, _ := r.session.Show(setting)
		checks = strings.ToLower(checks)
		return checks == "all" || strings.Contains(checks, name)
	}
	switch {
	case lists("plpgsql.extra_errors"):
		return problem()
	case lists("plpgsql.extra_warnings"):
		warning := problem()
		warning.Severity = "WARNING"
		r.session.Notice(warning)
	}
	return nil
}

// wantsExtraChecks spares most statements the work that only extraCheck needs.
func (r *Runner) wantsExtraChecks() bool {
	settings := r.session.Settings()
	return settings.ExtraErrors || settings.ExtraWarnings
}

func (r *Runner) checkShadowing(program *plpgsql.Program) error {
	for _, name := range program.Shadowing {
		err := r.extraCheck("shadowed_variables", func() *pgerr.Error {
			return pgerr.New(pgerr.DuplicateAlias, `variable "%s" shadows a previously defined variable`, name)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// checkAssignedCount is the check that a row has as many fields as there are targets.
func (r *Runner) checkAssignedCount(fields, targets int) error {
	if fields == targets || !r.wantsExtraChecks() {
		return nil
	}
	return r.extraCheck("strict_multi_assignment", func() *pgerr.Error {
		return pgerr.New(pgerr.DatatypeMismatch, "number of source and target fields in assignment does not match").
			WithHint("Make sure the query returns the exact list of columns.")
	})
}

// withParams adds the values that a query read to the error of its STRICT, if print_strict_params asks for that.
func (f *frame) withParams(err *pgerr.Error, source plpgsql.Source) error {
	setting, _ := f.session.Show("plpgsql.print_strict_params")
	if cmp.Or(f.program.PrintStrictParams, setting) != "on" {
		return err
	}
	var params []string
	add := func(name string, value typed) {
		text := "NULL"
		if !value.IsNull() {
			text = types.QuoteLiteral(f.textOf(value))
		}
		params = append(params, name+" = "+text)
	}
	for i, value := range f.lastUsing {
		add("$"+strconv.Itoa(i+1), value)
	}
	if source.Static != nil {
		params = nil
		for _, slot := range slices.Sorted(slices.Values(f.queryOf(source.Static).slots)) {
			add(f.program.Variables[slot].Name, typed{f.values[slot], f.variables[slot].Type})
		}
	}
	if params == nil {
		return err
	}
	return err.WithDetail("parameters: %s", strings.Join(params, ", "))
}
