package footprint

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/txdb/txdb/internal/isolab/sqltext"
	"github.com/txdb/txdb/internal/isolab/target"
)

// catalog is what a name in a statement can lead to. Names are in upper case and without their schema,
// so two objects of one name count as one, which adds dependencies and loses none.
type catalog struct {
	relations map[string]*relation
	functions map[string][]sqltext.Token // their bodies
	// implicit is what any statement may call without naming it, through an operator, a cast, an aggregate or a domain.
	implicit []sqltext.Token
	bits     int // handed out so far
	// unreadable says that the server did not answer, so that every statement is opaque.
	unreadable bool
}

// relation is a view, or a table with its partitions and inheriting children.
type relation struct {
	rows, sequence, clock set // each has one bit, or none before its first use

	// onRead and onWrite are what else runs when it is used: a view's query, policies, triggers, defaults and checks.
	onRead, onWrite []sqltext.Token
	isView          bool
	hasRules        bool
	hasDeferrable   bool
	parents         []parent
	children        []child

	// The columns that a sequence fills, and those that hold times.
	serialColumns, timeColumns []string

	// These serve extentOf. The names of columns are as in the catalog, and keyWords in upper case.
	oids        []string // of all that have its name, or are in its family
	columnNames []string
	kinds       map[string]kind
	// keyWords has the words of its unique indexes and foreign keys.
	keyWords []string
	// isIntricate says that it is a view, or has a policy or a generated column.
	isIntricate bool
}

// parent is a table that a foreign key references, with the first column at each end.
type parent struct {
	*relation
	column, referenced string
}

// child is a table that references another. cascades says that a change of the other can change it.
type child struct {
	*relation
	cascades bool
}

func newCatalog() *catalog {
	return &catalog{relations: map[string]*relation{}, functions: map[string][]sqltext.Token{}}
}

// bit returns the bit for an object, and gives it one at its first use. Past 62 objects some share one.
func (c *catalog) bit(object *set) set {
	const reserved, available = 2, 62
	if *object == 0 {
		*object = 1 << (reserved + c.bits%available)
		c.bits++
	}
	return *object
}

func (c *catalog) relation(name string) *relation {
	name = strings.ToUpper(name)
	if c.relations[name] == nil {
		c.relations[name] = &relation{kinds: map[string]kind{}}
	}
	return c.relations[name]
}

// catalogQuery is a question about the schema, and what to do with each row. %s restricts n to the users' schemas.
type catalogQuery struct {
	sql string
	add func(c *catalog, row []string)
}

const (
	userClasses   = "pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace AND %s"
	userFunctions = "pg_proc p JOIN pg_namespace n ON n.oid = p.pronamespace AND %s"
)

var catalogQueries = []catalogQuery{
	// First, so that a family has one relation before anything is added to it.
	{`SELECT c.relname, p.relname FROM ` + userClasses + ` JOIN pg_inherits i ON i.inhrelid = c.oid
		JOIN pg_class p ON p.oid = i.inhparent WHERE c.relkind IN ('r', 'p')`, (*catalog).addInheritance},
	{`SELECT relname, relkind, CASE WHEN relkind = 'v' THEN pg_get_viewdef(c.oid) END,
		relkind = 'f' OR EXISTS (SELECT FROM pg_rewrite WHERE ev_class = c.oid AND rulename <> '_RETURN'), c.oid
		FROM ` + userClasses + ` WHERE relkind IN ('r', 'p', 'v', 'm', 'f')`, (*catalog).addRelation},
	{`SELECT relname, attname, attidentity <> '', atttypid IN ('timestamp'::regtype, 'timestamptz'::regtype), 
		pg_get_expr(adbin, adrelid), attgenerated <> '',
		CASE WHEN attcollation IN (0, 100) THEN (SELECT typname FROM pg_type WHERE oid = atttypid) END
		FROM ` + userClasses + ` JOIN pg_attribute ON attrelid = c.oid AND attnum > 0 AND NOT attisdropped
		LEFT JOIN pg_attrdef ON adrelid = c.oid AND adnum = attnum WHERE relkind IN ('r', 'p') ORDER BY attnum`, (*catalog).addColumn},
	{`SELECT relname, pg_get_indexdef(indexrelid) FROM ` + userClasses + `
		JOIN pg_index ON indrelid = c.oid AND (indisunique OR indisexclusion)`, (*catalog).addKey},
	{`SELECT relname, pg_get_constraintdef(k.oid) FROM ` + userClasses + `
		JOIN pg_constraint k ON conrelid = c.oid AND contype = 'f'`, (*catalog).addKey},
	{`SELECT c.relname, condeferrable, p.relname, confupdtype IN ('c', 'n', 'd') OR confdeltype IN ('c', 'n', 'd'),
		CASE WHEN contype = 'c' THEN pg_get_constraintdef(k.oid) END,
		(SELECT attname FROM pg_attribute WHERE attrelid = conrelid AND attnum = conkey[1]),
		(SELECT attname FROM pg_attribute WHERE attrelid = confrelid AND attnum = confkey[1])
		FROM ` + userClasses + ` JOIN pg_constraint k ON conrelid = c.oid
		LEFT JOIN pg_class p ON p.oid = confrelid`, (*catalog).addConstraint},
	{`SELECT relname, quote_ident(proname) || '()', tgdeferrable FROM ` + userClasses + `
		JOIN pg_trigger ON tgrelid = c.oid AND NOT tgisinternal JOIN pg_proc p ON p.oid = tgfoid`, (*catalog).addTrigger},
	{`SELECT relname, concat_ws(' ', pg_get_expr(polqual, polrelid), pg_get_expr(polwithcheck, polrelid))
		FROM ` + userClasses + ` JOIN pg_policy ON polrelid = c.oid`, (*catalog).addPolicy},
	{`SELECT proname, lanname, CASE WHEN prosrc = '' THEN pg_get_functiondef(p.oid) ELSE prosrc END, prosrc = ''
		FROM ` + userFunctions + ` JOIN pg_language l ON l.oid = prolang WHERE lanname NOT IN ('c', 'internal')`, (*catalog).addFunction},
	{`SELECT quote_ident(proname) || '()' FROM ` + userFunctions + ` WHERE p.oid IN (SELECT oprcode::oid FROM pg_operator
		UNION SELECT castfunc FROM pg_cast UNION SELECT aggtransfn::oid FROM pg_aggregate UNION SELECT aggfinalfn::oid FROM pg_aggregate)`,
		(*catalog).addImplicit},
	{`SELECT pg_get_constraintdef(k.oid) FROM pg_constraint k JOIN pg_namespace n ON n.oid = connamespace AND %s WHERE contypid <> 0`,
		(*catalog).addImplicit},
}

// load adds the sandbox's schema to what is known.
func (c *catalog) load(ctx context.Context, box *target.Sandbox) error {
	for _, query := range catalogQueries {
		result, err := box.Control().Query(ctx, fmt.Sprintf(query.sql, target.IsUserSchema("n.nspname")))
		if target.Code(err) != "" {
			c.unreadable = true
			return nil
		}
		if err != nil {
			return err
		}
		for _, row := range result.Rows {
			query.add(c, row.Texts())
		}
	}
	return nil
}

// tokensOf returns the tokens of stored code, with a semicolon after each statement.
func tokensOf(sql string) (tokens []sqltext.Token) {
	for _, s := range sqltext.Postgres.Split(sql) {
		tokens = append(tokens, s.Tokens...)
		tokens = append(tokens, sqltext.Token{Kind: sqltext.Symbol, Text: ";"})
	}
	return tokens
}

// extend adds code to some that does not have it yet, as a schema may be loaded many times.
func extend(code *[]sqltext.Token, tokens []sqltext.Token) {
	for i := 0; i+len(tokens) <= len(*code); i++ {
		if slices.Equal((*code)[i:i+len(tokens)], tokens) {
			return
		}
	}
	*code = append(*code, tokens...)
}

func addOnce[T comparable](list *[]T, item T) {
	if !slices.Contains(*list, item) {
		*list = append(*list, item)
	}
}

func (c *catalog) addInheritance(row []string) {
	child, parent := c.relation(row[0]), c.relation(row[1])
	for name, r := range c.relations {
		if r == child {
			c.relations[name] = parent
		}
	}
}

func (c *catalog) addRelation(row []string) {
	r := c.relation(row[0])
	r.isView = r.isView || row[1] == "v"
	r.hasRules = r.hasRules || row[3] == "t"
	r.isIntricate = r.isIntricate || r.isView
	extend(&r.onRead, tokensOf(row[2]))
	addOnce(&r.oids, row[4])
}

func (c *catalog) addColumn(row []string) {
	r, name, isIdentity, isTime, expression := c.relation(row[0]), strings.ToUpper(row[1]), row[2] == "t", row[3] == "t", row[4]
	r.isIntricate = r.isIntricate || row[5] == "t"
	r.kinds[row[1]] = kindOf[row[6]]
	addOnce(&r.columnNames, row[1])
	if isTime {
		addOnce(&r.timeColumns, name)
	}
	if isIdentity || strings.HasPrefix(expression, "nextval(") {
		addOnce(&r.serialColumns, name)
	} else {
		extend(&r.onWrite, tokensOf(expression))
	}
}

func (c *catalog) addConstraint(row []string) {
	r, isDeferrable, parentName, cascades, check := c.relation(row[0]), row[1] == "t", row[2], row[3] == "t", row[4]
	r.hasDeferrable = r.hasDeferrable || isDeferrable
	extend(&r.onWrite, tokensOf(check))
	if referenced := c.relations[strings.ToUpper(parentName)]; referenced != nil {
		referenced.hasDeferrable = referenced.hasDeferrable || isDeferrable
		addOnce(&r.parents, parent{referenced, row[5], row[6]})
		addOnce(&referenced.children, child{r, cascades})
	}
}

func (c *catalog) addKey(row []string) {
	definition := words(tokensOf(row[1]))
	for i := range definition {
		addOnce(&c.relation(row[0]).keyWords, definition.name(i))
	}
}

func (c *catalog) addTrigger(row []string) {
	r := c.relation(row[0])
	extend(&r.onWrite, tokensOf(row[1]))
	r.hasDeferrable = r.hasDeferrable || row[2] == "t"
}

func (c *catalog) addPolicy(row []string) {
	r := c.relation(row[0])
	r.isIntricate = true
	extend(&r.onRead, tokensOf(row[1]))
}

func (c *catalog) addFunction(row []string) {
	name, language, source, isDefinition := strings.ToUpper(row[0]), row[1], row[2], row[3] == "t"
	if isDefinition {
		source = strings.TrimPrefix(source, "CREATE")
	}
	if language != "sql" && language != "plpgsql" {
		source = "EXECUTE" // it may run anything
	}
	body := c.functions[name]
	extend(&body, tokensOf(source))
	c.functions[name] = body
}

func (c *catalog) addImplicit(row []string) { extend(&c.implicit, tokensOf(row[0])) }
