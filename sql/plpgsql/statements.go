package plpgsql

import (
	"slices"
	"strings"

	"github.com/txdb/txdb/sql/pgerr"
)

// statement reads one, but not its semicolon. It returns nil for NULL.
func (p *programParser) statement() Statement {
	at := Position{p.peek().line, strings.ToUpper(p.peek().word)}
	if p.atAssignment() {
		return p.assignment(Position{at.Line, "assignment"})
	}
	switch p.peek().word {
	case "<<", "declare", "begin", "loop", "while", "for", "foreach":
		return p.labelled()
	case "null":
		p.next()
		return nil
	case "if":
		return p.ifStatement(at)
	case "case":
		return p.caseStatement(at)
	case "exit", "continue":
		return p.exit(at)
	case "return":
		return p.returnStatement(at)
	case "raise":
		return p.raise(at)
	case "assert":
		return p.assert(at)
	case "get":
		return p.getDiagnostics(at)
	case "perform":
		return p.perform(at)
	case "execute":
		return p.execute(at)
	case "call", "do":
		p.endings++
		return &Execute{Position: at, Source: Source{Static: p.sql(";")}}
	case "open":
		return p.open(at)
	case "fetch", "move":
		return p.fetch(at)
	case "close":
		p.next()
		return &Close{at, p.cursorVariable()}
	case "commit", "rollback":
		return p.endTransaction(at)
	case "end", "else", "elsif", "when", ";", "":
		p.unexpected("syntax error")
	}
	return p.sqlStatement(Position{at.Line, "SQL statement"})
}

// atAssignment reports whether a name follows, and then := or a subscript. Such a name may be an unreserved keyword.
func (p *programParser) atAssignment() bool {
	if !p.atName() {
		return false
	}
	n := 1
	for p.ahead(n).word == "." {
		n += 2
	}
	if p.ahead(n).word == "[" && n == 1 { // unless it is as in RETURN [
		v, _ := p.scope.Lookup([]string{p.peek().name}, mayBeRecord)
		return v != nil
	}
	return slices.Contains([]string{":=", "=", "["}, p.ahead(n).word)
}

func (p *programParser) assignment(at Position) Statement {
	target, fields := p.targetAndFields()
	s := &Assign{Position: at, Target: target}
	for _, name := range fields {
		s.Steps = append(s.Steps, Step{Field: name})
	}
	for p.at("[", ".") {
		if p.accept(".") {
			s.Steps = append(s.Steps, Step{Field: p.next().name})
			continue
		}
		p.next()
		s.Steps = append(s.Steps, p.subscript())
		p.expect("]")
	}
	p.expect(":=", "=")
	s.Value = p.expression(";")
	return s
}

func (p *programParser) subscript() (s Step) {
	if !p.at(":") {
		s.Upper = p.expression("]", ":")
	}
	s.IsSlice = p.accept(":")
	if s.IsSlice {
		s.Lower, s.Upper = s.Upper, nil
		if !p.at("]") {
			s.Upper = p.expression("]")
		}
	}
	return s
}

func (p *programParser) ifStatement(at Position) Statement {
	s := &If{Position: at}
	for p.at("if", "elsif", "elseif") {
		p.next()
		condition := p.expression("then")
		p.next()
		s.Branches = append(s.Branches, Branch{condition, p.statements("elsif", "elseif", "else", "end")})
	}
	p.elseAndEnd(s, "if")
	return s
}

func (p *programParser) elseAndEnd(s *If, keyword string) {
	if p.at("else") {
		p.next()
		s.Else = p.statements("end")
	}
	p.expect("end")
	p.expect(keyword)
}

// caseSubject names the variable that holds the subject of a CASE.
const caseSubject = "case subject"

func (p *programParser) caseStatement(at Position) Statement {
	defer p.enter(&Label{})()
	p.next()
	s := &If{Position: at}
	if !p.at("when") {
		s.SubjectValue = p.expression("when")
		s.Subject = p.declare(caseSubject, builtinType("record")) // of one field, since its type is known only when it runs
	}
	for p.at("when") {
		p.next()
		tokens := p.skipTo("then")
		var condition *Query
		if s.Subject == nil || len(tokens) == 0 {
			condition = p.expressionOf(tokens)
		} else {
			condition = p.selectOf(tokens, `"`+caseSubject+`".`+SubjectField+` IN (`, ")")
		}
		p.next()
		s.Branches = append(s.Branches, Branch{condition, p.statements("when", "else", "end")})
	}
	s.MustMatch = !p.at("else")
	p.elseAndEnd(s, "case")
	return s
}

// SubjectField names the one field of If.Subject.
const SubjectField = "value"

func (p *programParser) returnStatement(at Position) Statement {
	start := p.next()
	named, _ := p.scope.Lookup([]string{p.peek().name}, mayBeRecord)
	if !p.at("next", "query") || named != nil && !p.signature.ReturnsSet {
		return p.plainReturn(at)
	}
	at.Kind += " " + strings.ToUpper(p.next().word)
	if !p.signature.ReturnsSet {
		p.fail(start, pgerr.DatatypeMismatch, "cannot use %s in a non-SETOF function", at.Kind)
	}
	switch {
	case at.Kind == "RETURN QUERY":
		return &ReturnQuery{at, p.source(";")}
	case !p.signature.HasOutputs:
		return &Return{at, p.expression(";"), true}
	case !p.at(";"):
		p.fail(p.peek(), pgerr.DatatypeMismatch, "RETURN NEXT cannot have a parameter in function with OUT parameters")
	}
	return &Return{Position: at, IsNext: true}
}

func (p *programParser) plainReturn(at Position) Statement {
	if p.signature.NoValue == "" {
		return &Return{Position: at, Value: p.expression(";")}
	}
	if !p.at(";") {
		p.fail(p.peek(), p.signature.NoValueCode, "RETURN cannot have a parameter %s", p.signature.NoValue)
	}
	return &Return{Position: at}
}

func (p *programParser) endTransaction(at Position) Statement {
	p.endings++
	s := &EndTransaction{Position: at, Commit: p.next().word == "commit"}
	if p.accept("and") {
		s.Chain = !p.accept("no")
		p.expect("chain")
	}
	return s
}

func (p *programParser) perform(at Position) Statement {
	p.next()
	return &Execute{Position: at, Source: Source{Static: p.expression(";")}, Discards: true}
}

func (p *programParser) execute(at Position) Statement {
	p.next()
	s := &Execute{Position: at, Discards: true}
	s.Source.Dynamic = p.expression(";", "into", "using")
	for !p.at(";") {
		switch {
		case p.at("into") && s.Into == nil:
			p.into(s)
		case p.at("using") && s.Source.Using == nil:
			s.Source.Using = p.using(";", "into")
		default:
			p.unexpected("syntax error")
		}
	}
	return s
}

func (p *programParser) into(s *Execute) {
	p.expect("into")
	s.Strict = p.accept("strict")
	s.Into = p.targets()
}

// sqlStatement reads a statement for the SQL grammar, and blanks out its INTO.
func (p *programParser) sqlStatement(at Position) Statement {
	s := &Execute{Position: at}
	start, first := p.position, p.peek()
	tokens := p.skipTo(";")
	end := p.position
	text := p.textOf(tokens)
	for i, t := range tokens {
		if t.word != "into" || i == 0 || slices.Contains([]string{"insert", "merge", ".", "as"}, tokens[i-1].word) {
			continue
		}
		if s.Into != nil {
			p.fail(t, pgerr.SyntaxError, `INTO specified more than once at or near "%s"`, t.text)
		}
		p.position = start + i
		p.into(s)
		clause := p.textOf(p.tokens[start+i : p.position])
		offset := t.start - first.start
		text = text[:offset] + strings.Repeat(" ", len(clause)) + text[offset+len(clause):]
	}
	p.position = end
	s.Source.Static = p.query("", strings.TrimRight(text, " \t\r\n"), "", first)
	return s
}
