package jsonpath

import "github.com/txdb/txdb/sql/types/template"

// zoning is what is known of an expression's items before it runs.
type zoning int

const (
	notTimes zoning = iota
	zonedTimes
	unzonedTimes
	anyTimes
)

func zoningOf(hasZone bool) zoning {
	if hasZone {
		return zonedTimes
	}
	return unzonedTimes
}

// MayUseZone reports whether a path's result may depend on the session's time zone, by PostgreSQL's rules.
// times gives the kinds of the variables that are dates or times.
func (p *Path) MayUseZone(times map[string]TimeKind) bool {
	a := zoneAnalysis{times: times, strict: p.strict}
	a.visit(p.root, notTimes)
	return a.usesZone
}

// MayGiveTime reports whether a path may select a date or time. times is as for MayUseZone.
func (p *Path) MayGiveTime(times map[string]TimeKind) bool {
	a := zoneAnalysis{times: times} // as if lax, where more accessors keep a time
	return a.visit(p.root, notTimes) != notTimes
}

type zoneAnalysis struct {
	times    map[string]TimeKind
	strict   bool
	usesZone bool
}

// visit returns the zoning of an expression, given that of @.
func (a *zoneAnalysis) visit(n *node, current zoning) zoning {
	switch {
	case n == nil:
		return notTimes
	case n.op == "@":
		return current
	case n.op == opVariable:
		if kind, ok := a.times[n.text]; ok {
			return zoningOf(kind.hasZone())
		}
	}
	if len(n.args) == 0 {
		return notTimes
	}
	first := a.visit(n.args[0], current)
	if n.op == "?" {
		current = first
	}
	second := notTimes
	for _, arg := range n.args[1:] {
		second = a.visit(arg, current)
	}
	switch {
	case n.op == "?", n.op == ".**" && n.from == 0, (n.op == "[*]" || n.op == opSubscripts) && !a.strict:
		return first
	case n.op == opMethod:
		return a.method(n)
	case precedence[n.op] == rankComparison && first != notTimes && second != notTimes:
		a.usesZone = a.usesZone || first != second || first == anyTimes
	}
	return notTimes
}

func (a *zoneAnalysis) method(n *node) zoning {
	if kind, ok := timeMethods[n.text]; ok {
		a.usesZone = true
		return zoningOf(kind.hasZone())
	}
	if n.text != "datetime" {
		return notTimes
	}
	if len(n.args) > 1 {
		if form, err := template.NewStandard(n.args[1].value.Text()); err == nil {
			return zoningOf(form.Zoned)
		}
	}
	return anyTimes
}
