package parser

import (
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// deparser turns a parse tree into text. The text is meant for the grammar and not for people,
// so it relies neither on precedence nor on which words are keywords: the deparser brackets
// every operand that is an operation, and quotes names.
type deparser struct {
	text strings.Builder
	err  error // set by a node that has no written form here
}

func (d *deparser) put(texts ...string) {
	for _, text := range texts {
		d.text.WriteString(text)
	}
}

func (d *deparser) putIf(condition bool, text string) {
	if condition {
		d.put(text)
	}
}

// list writes before, the nodes separated by commas, and after.
func (d *deparser) list(before string, nodes []*pg.Node, write func(*pg.Node), after string) {
	d.put(before)
	for i, node := range nodes {
		d.putIf(i > 0, ", ")
		write(node)
	}
	d.put(after)
}

// listClause writes a keyword and a list, or nothing if the list is empty.
func (d *deparser) listClause(keyword string, nodes []*pg.Node, write func(*pg.Node)) {
	if len(nodes) > 0 {
		d.list(keyword, nodes, write, "")
	}
}

// clause writes a keyword and an expression, or nothing if the node is nil.
func (d *deparser) clause(keyword string, node *pg.Node) {
	if node != nil {
		d.put(keyword)
		d.expr(node)
	}
}

// template writes text in which $1 to $9 stand for operands, and #1 to #9 for string constants used as keywords.
func (d *deparser) template(text string, args []*pg.Node) {
	for {
		i := strings.IndexAny(text, "$#")
		if i < 0 {
			d.put(text)
			return
		}
		d.put(text[:i])
		arg := args[text[i+1]-'1']
		if text[i] == '$' {
			d.operand(arg)
		} else {
			d.put(arg.GetAConst().GetSval().GetSval())
		}
		text = text[i+2:]
	}
}

func quoted(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

func (d *deparser) name(node *pg.Node) { d.put(quoted(node.GetString_().GetSval())) }

// objectName writes the dotted name of a function, a type or a collation.
func (d *deparser) objectName(parts []*pg.Node) {
	for i, part := range parts {
		d.putIf(i > 0, ".")
		d.put(types.QuoteIdent(part.GetString_().GetSval()))
	}
}

func lastPart(parts []*pg.Node) string { return parts[len(parts)-1].GetString_().GetSval() }

// enumWords turns the name of one of the tree's constants, such as IS_NOT_NULL, into keywords.
func enumWords(constant, prefix string) string {
	return strings.ReplaceAll(strings.TrimPrefix(constant, prefix), "_", " ")
}

// refuse records that a node cannot be written.
func (d *deparser) refuse(node *pg.Node) {
	d.err = pgerr.Unsupported("%s in a stored definition", FeatureName(node))
}
