package plpgsql

import (
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/sql/pgerr"
)

// Exception is the level of RAISE that makes an error.
const Exception = "EXCEPTION"

func (p *programParser) raise(at Position) Statement {
	start := p.next()
	s := &Raise{Position: at}
	if p.at(";") {
		return s
	}
	s.Level = Exception
	if p.at("debug", "log", "info", "notice", "warning", "exception") {
		s.Level = strings.ToUpper(p.next().word)
	}
	switch {
	case p.peek().kind == pg.Token_SCONST:
		s.Format = splitFormat(p.stringLiteral())
		for p.at(",") {
			p.next()
			s.Args = append(s.Args, p.expression(";", ",", "using"))
		}
		if len(s.Args) < len(s.Format)-1 {
			p.fail(start, pgerr.SyntaxError, "too few parameters specified for RAISE")
		}
		if len(s.Args) > len(s.Format)-1 {
			p.fail(start, pgerr.SyntaxError, "too many parameters specified for RAISE")
		}
	case !p.at("using"):
		var codes []pgerr.Code
		s.Condition, codes = p.condition()
		s.Code = codes[0]
	}
	for more := p.accept("using"); more; more = p.accept(",") {
		if !p.at("message", "detail", "hint", "errcode", "column", "constraint", "datatype", "table", "schema") {
			p.unexpected("unrecognized RAISE statement option")
		}
		name := strings.ToUpper(p.next().word)
		p.expect("=", ":=")
		s.Options = append(s.Options, RaiseOption{name, p.expression(";", ",")})
	}
	return s
}

// splitFormat cuts a message at each % that stands for a value. %% stands for itself.
func splitFormat(format string) []string {
	pieces := []string{""}
	for i, part := range strings.Split(format, "%%") {
		split := strings.Split(part, "%")
		if i > 0 {
			split[0] = "%" + split[0]
		}
		pieces[len(pieces)-1] += split[0]
		pieces = append(pieces, split[1:]...)
	}
	return pieces
}

func (p *programParser) assert(at Position) Statement {
	p.next()
	s := &Assert{Position: at, Condition: p.expression(";", ",")}
	if p.at(",") {
		p.next()
		s.Message = p.expression(";")
	}
	return s
}

var (
	currentItems = []string{"row_count", "pg_context", "pg_routine_oid"}
	stackedItems = []string{
		"returned_sqlstate", "message_text", "pg_exception_detail", "pg_exception_hint", "pg_exception_context", "pg_context",
		"column_name", "constraint_name", "pg_datatype_name", "table_name", "schema_name",
	}
)

func (p *programParser) getDiagnostics(at Position) Statement {
	p.next()
	s := &GetDiagnostics{Position: Position{at.Line, "GET DIAGNOSTICS"}, Stacked: p.at("stacked")}
	allowed, area := currentItems, "CURRENT"
	if s.Stacked {
		allowed, area = stackedItems, "STACKED"
		s.Kind = "GET STACKED DIAGNOSTICS"
	}
	p.accept("stacked", "current")
	p.expect("diagnostics")
	for more := true; more; more = p.accept(",") {
		target := p.target()
		p.expect("=", ":=")
		if !p.at(slices.Concat(currentItems, stackedItems)...) {
			p.unexpected("unrecognized GET DIAGNOSTICS item")
		}
		if !p.at(allowed...) {
			p.fail(p.peek(), pgerr.SyntaxError, "diagnostics item %s is not allowed in GET %s DIAGNOSTICS",
				strings.ToUpper(p.peek().word), area)
		}
		s.Items = append(s.Items, Diagnostic{target, p.next().word})
	}
	return s
}
