package spec

import (
	"slices"
	"strings"
)

// Variable is a value that a session keeps from the result of one step for later ones.
type Variable struct {
	Session int
	Name    string
}

// Bind replaces each variable in a block's SQL or condition by the text that value gives.
// A session writes its own as :name or :'name', and an invariant writes :session.name.
func (s *Spec) Bind(sql string, session int, value func(Variable) string) string {
	if !strings.Contains(sql, ":") {
		return sql
	}
	tokens := slices.Collect(s.Dialect.Tokens(sql))
	var bound strings.Builder
	copied := 0
	for i, colon := range tokens {
		isCast := i > 0 && tokens[i-1].Text == ":"
		if colon.Text != ":" || isCast || i+1 == len(tokens) || tokens[i+1].Offset != colon.Offset+1 {
			continue
		}
		name := tokens[i+1]
		owner := session
		if session == NoSession && i+3 < len(tokens) && tokens[i+2].Text == "." {
			owner = slices.IndexFunc(s.Sessions, func(s *Session) bool { return s.Name == strings.Trim(name.Text, `"`) })
			name = tokens[i+3]
		}
		if v := (Variable{owner, strings.Trim(name.Text, "'")}); s.declares(v) {
			bound.WriteString(sql[copied:colon.Offset] + value(v))
			copied = name.Offset + len(name.Text)
		}
	}
	return bound.String() + sql[copied:]
}

func (s *Spec) declares(v Variable) bool {
	return v.Session != NoSession &&
		slices.ContainsFunc(s.Sessions[v.Session].Steps, func(step *Block) bool { return slices.Contains(step.Into, v.Name) })
}
