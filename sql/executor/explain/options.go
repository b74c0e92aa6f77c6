package explain

import (
	"fmt"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// Options are those of EXPLAIN that change what is done or shown.
type Options struct {
	Analyze, Costs, Timing, Summary, JSON bool
}

// ParseOptions reads EXPLAIN's options.
func ParseOptions(nodes []*pg.Node) (Options, error) {
	o := Options{Costs: true, Timing: true}
	var summaryGiven, ignored bool
	flags := map[string]*bool{
		"analyze": &o.Analyze, "costs": &o.Costs, "timing": &o.Timing, "summary": &o.Summary,
		// These ask for detail of kinds that txdb does not have.
		"verbose": &ignored, "buffers": &ignored, "settings": &ignored, "wal": &ignored, "memory": &ignored,
	}
	for _, node := range nodes {
		option := node.GetDefElem()
		name, value := option.Defname, optionValue(option)
		switch {
		case name == "format" && (value == "text" || value == "json"):
			o.JSON = value == "json"
		case name == "format" || name == "generic_plan" || name == "serialize":
			return o, pgerr.Unsupported("EXPLAIN option %s %s", name, value)
		case flags[name] == nil:
			return o, pgerr.New(pgerr.SyntaxError, `unrecognized EXPLAIN option "%s"`, name).At(option.Location)
		default:
			v, err := types.Bool.Parse(types.DefaultStyle(), value)
			if err != nil {
				return o, pgerr.New(pgerr.SyntaxError, "%s requires a Boolean value", name)
			}
			*flags[name] = v.Bool()
			summaryGiven = summaryGiven || name == "summary"
		}
	}
	if !summaryGiven {
		o.Summary = o.Analyze
	}
	return o, nil
}

// optionValue returns an option's value as text. An option without one is true.
func optionValue(option *pg.DefElem) string {
	if option.Arg == nil {
		return "true"
	}
	if n := option.Arg.GetInteger(); n != nil {
		return fmt.Sprint(n.Ival)
	}
	return option.Arg.GetString_().GetSval()
}
