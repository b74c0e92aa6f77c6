package plpgsql

import (
	"strconv"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/sql/pgerr"
)

// labelled reads a block or a loop.
func (p *programParser) labelled() Statement {
	label := p.label()
	if p.at("declare", "begin") {
		return p.block(label)
	}
	label.IsLoop = true
	defer p.enter(label)()
	loop := Loop{Position: Position{Line: p.peek().line}, Label: label}
	switch {
	case p.at("loop"):
		return &While{Loop: p.loopBody(loop, "LOOP")}
	case p.at("while"):
		p.next()
		condition := p.expression("loop")
		return &While{p.loopBody(loop, "WHILE"), condition}
	case p.at("foreach"):
		return p.forEach(loop)
	}
	p.expect("for")
	return p.forLoop(loop)
}

// loopBody reads from LOOP to END LOOP, and returns the completed loop.
func (p *programParser) loopBody(loop Loop, kind string) Loop {
	loop.Kind = kind
	p.expect("loop")
	endings := p.endings
	loop.Body = p.statements("end")
	loop.MayEndTransaction = p.endings > endings
	p.expect("end")
	p.expect("loop")
	p.endLabel(loop.Label)
	return loop
}

// forLoop looks past IN to tell the kinds of FOR apart, and then reads the one that it is.
func (p *programParser) forLoop(loop Loop) Statement {
	start := p.position
	p.skipTo("in")
	p.next()
	cursor, _ := p.scope.Lookup([]string{p.peek().name}, mayBeRecord)
	isDynamic := p.at("execute")
	p.skipTo("loop", "..")
	isRange := p.at("..")
	p.position = start
	switch {
	case isRange:
		return p.forRange(loop)
	case cursor != nil && cursor.Cursor != nil:
		return p.forCursor(loop)
	}
	s := &ForRows{Into: p.targets()}
	p.expect("in")
	s.Source = p.source("loop")
	kind := "FOR over SELECT rows"
	if isDynamic {
		kind = "FOR over EXECUTE statement"
	}
	s.Loop = p.loopBody(loop, kind)
	return s
}

func (p *programParser) forRange(loop Loop) Statement {
	name := p.name()
	p.expect("in")
	s := &ForRange{Reverse: p.accept("reverse")}
	s.From = p.expression("..")
	p.next()
	s.To = p.expression("loop", "by")
	if p.at("by") {
		p.next()
		s.Step = p.expression("loop")
	}
	s.Variable = p.declare(name, builtinType("int4"))
	s.Loop = p.loopBody(loop, "FOR with integer loop variable")
	return s
}

func (p *programParser) forCursor(loop Loop) Statement {
	name := p.name()
	p.expect("in")
	s := &ForCursor{Open: &Open{Cursor: p.cursorVariable()}}
	p.cursorArguments(s.Open)
	s.Record = p.declare(name, builtinType("record"))
	s.Loop = p.loopBody(loop, "FOR over cursor")
	return s
}

func (p *programParser) forEach(loop Loop) Statement {
	p.next()
	s := &ForEach{Into: p.targets()}
	if p.at("slice") {
		p.next()
		if p.peek().kind != pg.Token_ICONST {
			p.unexpected("syntax error")
		}
		s.Slice = int(pgerr.Must(strconv.ParseInt(p.next().text, 0, 32)))
	}
	p.expect("in")
	p.expect("array")
	s.Array = p.expression("loop")
	s.Loop = p.loopBody(loop, "FOREACH over array")
	return s
}

func (p *programParser) exit(at Position) Statement {
	start := p.next()
	s := &Exit{Position: at, Continues: start.word == "continue"}
	name := ""
	if p.atName() {
		name = p.name()
	}
	s.Label = p.scope.findLabel(name)
	switch {
	case s.Label == nil && name != "":
		p.fail(start, pgerr.SyntaxError, `there is no label "%s" attached to any block or loop enclosing this statement`, name)
	case s.Label == nil && s.Continues:
		p.fail(start, pgerr.SyntaxError, "CONTINUE cannot be used outside a loop")
	case s.Label == nil:
		p.fail(start, pgerr.SyntaxError, "EXIT cannot be used outside a loop, unless it has a label")
	case s.Continues && !s.Label.IsLoop:
		p.fail(start, pgerr.SyntaxError, `block label "%s" cannot be used in CONTINUE`, name)
	}
	if p.at("when") {
		p.next()
		s.Condition = p.expression(";")
	}
	return s
}
