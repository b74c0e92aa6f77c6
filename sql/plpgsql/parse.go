package plpgsql

import (
	"slices"
	"strconv"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/sql/parser"
	"github.com/txdb/txdb/sql/pgerr"
)

// Signature is what the parser must know of the routine.
type Signature struct {
	Name string
	// Params has the name of each parameter, or an empty one. They take the first slots.
	Params     []string
	ReturnsSet bool
	// NoValue, if RETURN may not have a value, says why: "in a procedure".
	NoValue string
	// NoValueCode is the SQLSTATE of that error.
	NoValueCode pgerr.Code
	HasOutputs  bool
	IsTrigger   bool
	Polymorphic bool // its result is
}

// maxNesting bounds the statements that lie within each other.
const maxNesting = 1000

type programParser struct {
	reader
	signature Signature
	program   *Program
	scope     *Scope
	nesting   int
	// endings counts the statements so far that may end the transaction.
	endings int
}

// Parse parses the body of a routine or of a DO statement.
func Parse(body string, signature Signature) (_ *Program, err error) {
	defer pgerr.Catch(&err)
	p := &programParser{reader: reader{body: body, tokens: tokenize(body)}, signature: signature, program: &Program{}}
	p.scope = p.scope.WithLabel(&Label{Name: signature.Name})
	for i, name := range signature.Params {
		v := p.declare("$"+strconv.Itoa(i+1), nil)
		if name == "" {
			continue
		}
		if p.scope.declares(name) {
			pgerr.Raise(pgerr.New(pgerr.InvalidFunctionDefinition, `parameter name "%s" used more than once`, name))
		}
		v.Name = name
		p.scope = p.scope.With(name, v)
	}
	if signature.Polymorphic {
		p.program.Result = p.declare("$0", nil)
	}
	if signature.IsTrigger {
		p.declareTriggerVariables()
	}
	p.program.Found = p.declare("found", builtinType("bool"))
	p.options()
	p.program.Body = p.block(p.label())
	p.accept(";")
	if !p.atEnd() {
		p.unexpected("syntax error")
	}
	return p.program, nil
}

// options reads the lines that start with #.
func (p *programParser) options() {
	for p.at("#") {
		p.next()
		switch {
		case p.accept("variable_conflict"):
			p.program.Conflict = p.peek().word
			p.expect("error", "use_variable", "use_column")
		case p.accept("print_strict_params"):
			p.program.PrintStrictParams = p.peek().word
			p.expect("on", "off")
		default:
			p.fail(p.peek(), pgerr.FeatureNotSupported, "the option #%s is not supported", p.peek().word)
		}
	}
}

// label reads <<name>>, if it is there.
func (p *programParser) label() *Label {
	label := &Label{}
	if p.at("<<") {
		p.next()
		label.Name = p.name()
		p.expect(">>")
	}
	return label
}

// endLabel reads the label that may follow END or END LOOP.
func (p *programParser) endLabel(label *Label) {
	if !p.atName() {
		return
	}
	t := p.next()
	if label.Name == "" {
		p.fail(t, pgerr.SyntaxError, `end label "%s" specified for unlabeled block`, t.name)
	}
	if t.name != label.Name {
		p.fail(t, pgerr.SyntaxError, `end label "%s" differs from block's label "%s"`, t.name, label.Name)
	}
}

// enter starts the scope of a block or a loop, and returns the function that ends it.
func (p *programParser) enter(label *Label) (leave func()) {
	outer := p.scope
	p.scope = outer.WithLabel(label)
	return func() { p.scope = outer }
}

func (p *programParser) block(label *Label) *Block {
	defer p.enter(label)()
	b := &Block{Label: label}
	if p.at("declare") {
		b.Variables = p.declarations()
	}
	b.Position = Position{p.peek().line, "statement block"}
	p.expect("begin")
	b.Body = p.statements("end", "exception")
	if p.at("exception") {
		p.next()
		p.handlers(b)
	}
	p.expect("end")
	p.endLabel(label)
	return b
}

func (p *programParser) handlers(b *Block) {
	b.SQLState = p.declare("sqlstate", builtinType("text"))
	b.SQLErrM = p.declare("sqlerrm", builtinType("text"))
	b.SQLState.Constant = true
	b.SQLErrM.Constant = true
	for len(b.Handlers) == 0 || p.at("when") {
		p.expect("when")
		var h Handler
		for more := true; more; more = p.accept("or") {
			if p.at("others") {
				p.next()
				h.Others = true
				continue
			}
			_, codes := p.condition()
			h.Codes = append(h.Codes, codes...)
		}
		p.expect("then")
		h.Body = p.statements("when", "end")
		b.Handlers = append(b.Handlers, h)
	}
}

// condition reads the name of an error condition, or SQLSTATE and a code.
func (p *programParser) condition() (written string, codes []pgerr.Code) {
	start := p.peek()
	name := p.name()
	if name == "sqlstate" {
		code := pgerr.Code(p.stringLiteral())
		if !code.Valid() {
			p.fail(start, pgerr.SyntaxError, "invalid SQLSTATE code")
		}
		return string(code), []pgerr.Code{code}
	}
	if pgerr.Condition(name) == nil {
		p.fail(start, pgerr.UndefinedObject, `unrecognized exception condition "%s"`, name)
	}
	return name, pgerr.Condition(name)
}

// statements reads up to one of the words.
func (p *programParser) statements(ends ...string) (list []Statement) {
	p.nesting++
	if p.nesting > maxNesting {
		p.fail(p.peek(), pgerr.StatementTooComplex, "statements are nested more than %d deep", maxNesting)
	}
	p.program.Depth = max(p.program.Depth, p.nesting)
	for !p.at(ends...) || p.atAssignment() {
		if s := p.statement(); s != nil {
			list = append(list, s)
		}
		p.expect(";")
	}
	p.nesting--
	return list
}

// expression reads an expression up to one of the words.
func (p *programParser) expression(ends ...string) *Query {
	return p.expressionOf(p.skipTo(ends...))
}

func (p *programParser) expressionOf(tokens []token) *Query {
	if len(tokens) == 0 {
		p.unexpected("missing expression")
	}
	return p.selectOf(tokens, "", "")
}

// selectOf parses tokens, between some more text, as what follows SELECT.
func (p *programParser) selectOf(tokens []token, before, after string) *Query {
	if i := slices.IndexFunc(tokens, func(t token) bool { return t.word == "into" }); i >= 0 {
		p.fail(tokens[i], pgerr.SyntaxError, `syntax error at or near "%s"`, tokens[i].text)
	}
	return p.query("SELECT "+before, p.textOf(tokens), after, tokens[0])
}

// sql reads a statement up to one of the words.
func (p *programParser) sql(ends ...string) *Query {
	tokens := p.skipTo(ends...)
	if len(tokens) == 0 {
		p.unexpected("missing SQL statement")
	}
	return p.query("", p.textOf(tokens), "", tokens[0])
}

// query parses the text that starts at a token, with what the parser adds around it.
func (p *programParser) query(before, written, after string, first token) *Query {
	q := &Query{Index: p.program.Queries, Text: before + written + after, Scope: p.scope}
	p.program.Queries++
	parsed, err := parser.Parse(q.Text)
	if err != nil {
		e := pgerr.From(err)
		p.raiseAt(first.start+max(0, e.Offset-1-len(before)), e)
	}
	if len(parsed) != 1 {
		p.fail(first, pgerr.SyntaxError, "missing SQL statement")
	}
	q.Node = parsed[0].Stmt
	return q
}

// source reads a query, or EXECUTE with its USING, up to a word.
func (p *programParser) source(end string) Source {
	if !p.at("execute") {
		return Source{Static: p.sql(end)}
	}
	p.next()
	source := Source{Dynamic: p.expression(end, "using")}
	if p.at("using") {
		source.Using = p.using(end)
	}
	return source
}

// using reads USING and its expressions, up to one of the words.
func (p *programParser) using(ends ...string) (values []*Query) {
	for p.at("using", ",") {
		p.next()
		values = append(values, p.expression(append([]string{",", "using"}, ends...)...))
	}
	return values
}

// mayBeRecord is for Scope.Lookup. Only the catalog can tell whether a type's name is a table's.
func mayBeRecord(*Variable) bool { return true }

// target reads the name of a variable, or of a field, that is to be assigned.
func (p *programParser) target() Target {
	start := p.peek()
	target, fields := p.targetAndFields()
	if len(fields) > 0 {
		p.fail(start, pgerr.SyntaxError, `"%s.%s.%s" is not a known variable`, target.Variable.Name, target.Field, fields[0])
	}
	return target
}

// targetAndFields is target for a name that may go on to fields of the field.
func (p *programParser) targetAndFields() (Target, []string) {
	start := p.peek()
	parts := p.dottedName()
	v, used := p.scope.Lookup(parts, mayBeRecord)
	if v == nil {
		p.fail(start, pgerr.SyntaxError, `"%s" is not a known variable`, strings.Join(parts, "."))
	}
	if v.Constant {
		p.fail(start, pgerr.ErrorInAssignment, `variable "%s" is declared CONSTANT`, v.Name)
	}
	if used == len(parts) {
		return Target{Variable: v}, nil
	}
	return Target{v, parts[used]}, parts[used+1:]
}

func (p *programParser) targets() []Target {
	list := []Target{p.target()}
	for p.at(",") {
		p.next()
		list = append(list, p.target())
	}
	return list
}

func builtinType(name string) *TypeRef {
	return &TypeRef{Name: &pg.TypeName{Names: []*pg.Node{pg.MakeStrNode("pg_catalog"), pg.MakeStrNode(name)}, Location: -1}}
}
