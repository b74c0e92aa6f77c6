package parser

import (
	"strconv"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"
)

// minBulkBytes is the length below which a query is not looked at for rows to skip.
const minBulkBytes = 2048

// bulkInsert is an INSERT with many rows of VALUES, most of which are kept from the grammar.
// Building their trees here is several times as fast as having them built in C, encoded and decoded.
//
// A row is skipped if each item is a constant or a parameter, or has the form of one that the grammar gets in the same column.
type bulkInsert struct {
	lexer
	// masked is the query with spaces in place of the skipped rows, so that all offsets stay.
	masked []byte
	// rows has nil for each row that the grammar gets.
	rows []*pg.Node
	// examples has, for each form, the row in which the grammar gets it.
	examples map[form]int
	copies   []copied
	width    int // of the last row
}

// form is an item such as NULL or now(), or a string's cast such as ::date.
type form struct {
	column int
	text   string
}

// copied is an item that is made from its form's example.
type copied struct {
	form
	node *pg.Node // already has the string, if the form is a cast
	// castAt is the offset of the :: of a cast.
	castAt int
}

// scanBulkInsert returns nil unless a query starts with an INSERT that has rows to skip.
func scanBulkInsert(sql string) *bulkInsert {
	if len(sql) < minBulkBytes {
		return nil
	}
	b := &bulkInsert{lexer: lexer{sql: sql}}
	b.next()
	if !b.is("insert") {
		return nil
	}
	for nameFollows := false; nameFollows || !b.is("values"); {
		nameFollows = b.is("into") || b.is("as") || b.text() == "."
		kind := b.next()
		if kind == tokenEnd || b.is("select") || b.is("with") || b.text() == ";" {
			return nil
		}
	}
	b.examples = map[form]int{}
	for {
		from := b.start // of the comma, after the first row
		b.next()
		if b.text() != "(" {
			return nil
		}
		isClosed := b.scanRow(from)
		if !isClosed {
			return nil
		}
		b.next()
		if b.text() != "," {
			break
		}
	}
	if b.masked == nil {
		return nil
	}
	return b
}

// scanRow reads a row from its opening bracket to its closing one, and reports whether it has that.
func (b *bulkInsert) scanRow(from int) bool {
	items := make([]*pg.Node, 0, b.width)
	var forms []form
	skipped, known := b.rows != nil, len(b.copies)
	for column := 0; b.text() != ")"; column++ {
		b.next()
		start := b.lexer
		item, f := b.scanItem(column)
		if b.text() != "," && b.text() != ")" || item == nil {
			b.lexer, f, skipped = start, form{}, false
			if !b.skipItem() {
				return false
			}
		}
		if f.text != "" {
			_, hasExample := b.examples[f]
			skipped = skipped && hasExample
			forms = append(forms, f)
		}
		items = append(items, item)
	}
	b.width = len(items)
	if skipped {
		b.blank(from, b.end)
		b.rows = append(b.rows, pg.MakeListNode(items))
		return true
	}
	for _, f := range forms {
		b.examples[f] = len(b.rows)
	}
	b.copies = b.copies[:known]
	b.rows = append(b.rows, nil)
	return true
}

// scanItem reads an item, and stops at the token after it. It returns nil for one that it cannot build.
func (b *bulkInsert) scanItem(column int) (item *pg.Node, f form) {
	start := b.start
	kind, _ := b.scan(start)
	sign := ""
	if b.text() == "-" && classes[b.at(b.end)] == classDigit {
		sign, kind = "-", b.next()
	}
	text := b.text()
	b.next()
	switch kind {
	case tokenNumber:
		return numberNode(sign, text, start), f
	case tokenParam:
		if number, err := strconv.ParseInt(text[1:], 10, 32); err == nil {
			return pg.MakeParamRefNode(int32(number), int32(start)), f
		}
		return nil, f
	case tokenString:
		item = stringNode(unquote(text), start)
		if b.text() != "::" {
			return item, f
		}
		start = b.start
		b.next()
		b.next()
	case tokenWord:
		item = &pg.Node{}
		if strings.HasPrefix(b.sql[b.start:], "()") {
			b.next()
			b.next()
		}
	default:
		return nil, f
	}
	f = form{column, b.sql[start:b.start]}
	b.copies = append(b.copies, copied{f, item, start})
	return item, f
}

func numberNode(sign, text string, location int) *pg.Node {
	kind, n := classifyNumber(text)
	switch {
	case kind == 0:
		return nil
	case kind == Int4Literal && sign != "":
		return integerNode(-n, location)
	case kind == Int4Literal:
		return integerNode(n, location)
	}
	constant := &pg.A_Const{Val: &pg.A_Const_Fval{Fval: &pg.Float{Fval: sign + text}}, Location: int32(location)}
	return &pg.Node{Node: &pg.Node_AConst{AConst: constant}}
}

// constantParts holds what the node of any constant is made of, so that one allocation serves where pg's constructors take five.
type constantParts struct {
	node     pg.Node
	wrapper  pg.Node_AConst
	constant pg.A_Const
}

// link joins the parts, once the constant has its value.
func (c *constantParts) link(location int) *pg.Node {
	c.constant.Location = int32(location)
	c.wrapper.AConst = &c.constant
	c.node.Node = &c.wrapper
	return &c.node
}

func integerNode(n int64, location int) *pg.Node {
	var c struct {
		constantParts
		val   pg.A_Const_Ival
		value pg.Integer
	}
	c.value.Ival = int32(n)
	c.val.Ival = &c.value
	c.constant.Val = &c.val
	return c.link(location)
}

func stringNode(text string, location int) *pg.Node {
	var c struct {
		constantParts
		val   pg.A_Const_Sval
		value pg.String
	}
	c.value.Sval = text
	c.val.Sval = &c.value
	c.constant.Val = &c.val
	return c.link(location)
}

// skipItem goes to the comma or bracket that ends an item, and reports whether there is one.
func (b *bulkInsert) skipItem() bool {
	for depth := 0; b.start < len(b.sql); b.next() {
		switch text := b.text(); {
		case depth == 0 && (text == "," || text == ")"):
			return true
		case text == "(" || text == "[":
			depth++
		case text == ")" || text == "]":
			depth--
		}
	}
	return false
}

func (b *bulkInsert) blank(from, to int) {
	if b.masked == nil {
		b.masked = []byte(b.sql)
	}
	for i := from; i < to; i++ {
		b.masked[i] = ' '
	}
}

// restore puts the skipped rows into the tree of the masked query. It reports false if that is not the INSERT that was scanned.
func (b *bulkInsert) restore(statements []*pg.RawStmt) bool {
	values := statements[0].Stmt.GetInsertStmt().GetSelectStmt().GetSelectStmt()
	parsed := values.GetValuesLists()
	for i, row := range b.rows {
		if row != nil {
			continue
		}
		if len(parsed) == 0 {
			return false
		}
		b.rows[i], parsed = parsed[0], parsed[1:]
	}
	for _, c := range b.copies {
		example := b.rows[b.examples[c.form]].GetList().Items[c.column]
		if c.node.Node == nil {
			c.node.Node = example.Node
			continue
		}
		cast := &pg.TypeCast{Arg: &pg.Node{Node: c.node.Node}, TypeName: example.GetTypeCast().TypeName, Location: int32(c.castAt)}
		c.node.Node = &pg.Node_TypeCast{TypeCast: cast}
	}
	values.ValuesLists = b.rows
	return len(parsed) == 0
}
