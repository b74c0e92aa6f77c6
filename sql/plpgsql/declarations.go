package plpgsql

import (
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/sql/parser"
	"github.com/txdb/txdb/sql/pgerr"
)

// newVariable gives a variable a slot. No name stands for it yet.
func (p *programParser) newVariable(name string, t *TypeRef) *Variable {
	v := &Variable{Name: name, Slot: len(p.program.Variables), Line: p.peek().line, Type: t}
	p.program.Variables = append(p.program.Variables, v)
	return v
}

// declare adds a variable to the scope.
func (p *programParser) declare(name string, t *TypeRef) *Variable {
	v := p.newVariable(name, t)
	p.scope = p.scope.With(name, v)
	return v
}

// declarations reads from DECLARE to BEGIN.
func (p *programParser) declarations() (variables []*Variable) {
	for !p.at("begin") {
		if p.at("declare") {
			p.next()
			continue
		}
		start := p.peek()
		name := p.name()
		if p.scope.declares(name) {
			p.fail(start, pgerr.SyntaxError, `duplicate declaration at or near "%s"`, start.text)
		}
		if hidden, _ := p.scope.Lookup([]string{name}, mayBeRecord); hidden != nil {
			p.program.Shadowing = append(p.program.Shadowing, name)
		}
		var v *Variable
		switch {
		case p.at("alias"):
			v = p.aliased()
		case p.at("cursor", "scroll", "no"):
			v = p.cursorDeclaration(name)
			variables = append(variables, v)
		default:
			v = p.variableDeclaration(name)
			variables = append(variables, v)
		}
		p.expect(";")
		p.scope = p.scope.With(name, v)
	}
	return variables
}

// aliased reads ALIAS FOR and returns the variable that it names.
func (p *programParser) aliased() *Variable {
	p.expect("alias")
	p.expect("for")
	start := p.peek()
	parts := p.dottedName()
	v, used := p.scope.Lookup(parts, mayBeRecord)
	if used != len(parts) {
		p.fail(start, pgerr.UndefinedObject, `variable "%s" does not exist`, strings.Join(parts, "."))
	}
	return v
}

func (p *programParser) variableDeclaration(name string) *Variable {
	v := p.newVariable(name, nil)
	v.Constant = p.accept("constant")
	v.Type = p.typeRef(";", ":=", "=", "default", "not", "collate")
	if p.accept("collate") {
		for _, part := range p.dottedName() {
			v.Collation = append(v.Collation, pg.MakeStrNode(part))
		}
	}
	notNull := p.peek()
	v.NotNull = p.accept("not")
	if v.NotNull {
		p.expect("null")
	}
	if p.at(":=", "=", "default") {
		p.next()
		v.Default = p.expression(";")
	} else if v.NotNull {
		p.fail(notNull, pgerr.NullValueNotAllowed, `variable "%s" must have a default value, since it's declared NOT NULL`, name)
	}
	return v
}

// typeRef reads a type up to one of the words.
func (p *programParser) typeRef(ends ...string) *TypeRef {
	start := p.position
	tokens := p.skipTo(ends...)
	if len(tokens) == 0 {
		p.unexpected("missing data type declaration")
	}
	if slices.ContainsFunc(tokens, func(t token) bool { return t.word == "%" }) {
		p.position = start
		return p.copiedType()
	}
	node, err := parser.ParseExpr("NULL::" + p.textOf(tokens))
	if err != nil || !node.GetTypeCast().GetArg().GetAConst().GetIsnull() {
		p.fail(tokens[0], pgerr.SyntaxError, `invalid type name "%s"`, p.textOf(tokens))
	}
	return &TypeRef{Name: node.GetTypeCast().TypeName}
}

// copiedType reads name%TYPE or name%ROWTYPE.
func (p *programParser) copiedType() *TypeRef {
	start := p.peek()
	parts := p.dottedName()
	p.expect("%")
	ref := &TypeRef{RowType: p.at("rowtype")}
	p.expect("type", "rowtype")
	ref.Array = p.accept("array")
	for p.at("[") {
		p.next()
		p.skipTo("]")
		p.next()
		ref.Array = true
	}
	if v, used := p.scope.Lookup(parts, mayBeRecord); v != nil && !ref.RowType && len(parts) <= used+1 {
		ref.Like = v
		ref.Field = strings.Join(parts[used:], "")
	}
	if len(parts) == 1 && !ref.RowType {
		if ref.Like == nil {
			p.fail(start, pgerr.UndefinedObject, `variable "%s" does not exist`, parts[0])
		}
		return ref
	}
	ref.Name = &pg.TypeName{PctType: !ref.RowType, Location: -1}
	for _, part := range parts {
		ref.Name.Names = append(ref.Name.Names, pg.MakeStrNode(part))
	}
	return ref
}

func (p *programParser) scroll() Scroll {
	switch {
	case p.at("scroll"):
		p.next()
		return WithScroll
	case p.at("no"):
		p.next()
		p.expect("scroll")
		return NoScroll
	}
	return DefaultScroll
}

func (p *programParser) cursorDeclaration(name string) *Variable {
	v := p.newVariable(name, builtinType("refcursor"))
	v.Cursor = &BoundCursor{Scroll: p.scroll()}
	p.expect("cursor")
	defer p.enter(&Label{Name: name})()
	if p.at("(") {
		for p.at("(", ",") {
			p.next()
			param := p.name()
			v.Cursor.Params = append(v.Cursor.Params, p.declare(param, p.typeRef(",", ")")))
		}
		p.expect(")")
	}
	p.expect("for", "is")
	v.Cursor.Query = p.sql(";")
	return v
}

// triggerVariables lists the name and the type of each variable that a trigger's function has.
var triggerVariables = [][2]string{
	{"new", "record"}, {"old", "record"}, {"tg_name", "name"}, {"tg_when", "text"},
	{"tg_level", "text"}, {"tg_op", "text"}, {"tg_relid", "oid"},
	{"tg_relname", "name"}, {"tg_table_name", "name"}, {"tg_table_schema", "name"},
	{"tg_nargs", "int4"}, {"tg_argv", "_text"},
}

func (p *programParser) declareTriggerVariables() {
	for _, v := range triggerVariables {
		p.program.TriggerVariables = append(p.program.TriggerVariables, p.declare(v[0], builtinType(v[1])))
	}
}
