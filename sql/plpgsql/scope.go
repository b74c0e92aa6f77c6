package plpgsql

import (
	"strconv"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"
)

// Scope is the names that are visible at one point of the code: a list that leads from the last
// declared to the first. An entry is a variable, or the label under which those after it were declared.
type Scope struct {
	outer    *Scope
	name     string
	variable *Variable
	label    *Label
}

// WithLabel returns the scope inside a block, a loop or a routine.
func (s *Scope) WithLabel(label *Label) *Scope {
	return &Scope{outer: s, name: label.Name, label: label}
}

// With returns the scope in which a name stands for a variable.
func (s *Scope) With(name string, v *Variable) *Scope {
	return &Scope{outer: s, name: name, variable: v}
}

// Lookup returns the variable that the first one or two parts of a dotted name stand for, and how many parts
// those are. A part that follows the variable's name is a field, so then only a record will do.
func (s *Scope) Lookup(parts []string, isRecord func(*Variable) bool) (v *Variable, used int) {
	// labelled is the variable that the second part names, if the first turns out to be the label of the present block.
	var labelled *Variable
	for ; s != nil; s = s.outer {
		switch {
		case s.label != nil && labelled != nil && s.name == parts[0]:
			return labelled, 2
		case s.label != nil:
			labelled = nil
		case s.name == parts[0] && (len(parts) == 1 || isRecord(s.variable)):
			return s.variable, 1
		case len(parts) > 1 && s.name == parts[1] && labelled == nil:
			labelled = s.variable
		}
	}
	return nil, 0
}

// declares reports whether the innermost block has a variable of a name.
func (s *Scope) declares(name string) bool {
	for ; s != nil && s.label == nil; s = s.outer {
		if s.name == name {
			return true
		}
	}
	return false
}

// findLabel returns the innermost label with a name, or the innermost loop's if name is empty.
func (s *Scope) findLabel(name string) *Label {
	for ; s != nil; s = s.outer {
		if s.label != nil && (name == "" && s.label.IsLoop || name != "" && s.name == name) {
			return s.label
		}
	}
	return nil
}

// TargetOf returns the variable or the field that an argument of CALL names. Its Variable is nil if it is any other expression.
func (s *Scope) TargetOf(arg *pg.Node) Target {
	if named := arg.GetNamedArgExpr(); named != nil {
		arg = named.Arg
	}
	var parts []string
	for _, part := range arg.GetColumnRef().GetFields() {
		parts = append(parts, part.GetString_().GetSval())
	}
	if n := arg.GetParamRef(); n != nil {
		parts = []string{"$" + strconv.Itoa(int(n.Number))}
	}
	if parts == nil {
		return Target{}
	}
	v, used := s.Lookup(parts, mayBeRecord)
	return Target{v, strings.Join(parts[used:], ".")}
}
