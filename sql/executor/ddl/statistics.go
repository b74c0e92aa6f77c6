package ddl

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/bind"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/txn"
)

// maxStatisticsKeys is PostgreSQL's limit on the columns and expressions of one statistics object.
const maxStatisticsKeys = 8

func (d runner) createStatistics(n *pg.CreateStatsStmt) {
	if len(n.Relations) != 1 || n.Relations[0].GetRangeVar() == nil {
		fail(pgerr.FeatureNotSupported, "only a single relation is allowed in CREATE STATISTICS")
	}
	name := n.Relations[0].GetRangeVar()
	r, ix := d.target(name, pg.ObjectType_OBJECT_TABLE, txn.ShareUpdateExclusive, false)
	if ix != nil || r.Kind == catalog.KindView || r.Kind == catalog.KindSequence || r.Kind == catalog.KindComposite {
		fail(pgerr.WrongObjectType, `cannot define statistics for relation "%s"`, name.Relname)
	}
	s := &catalog.Statistics{Header: d.header(r.Parent, ""), Table: r.OID}
	if len(n.Defnames) > 0 {
		written := d.rangeVar(n.Defnames)
		s.Parent = d.creationSchema(written, false).OID
		s.Name = written.Relname
	}
	d.requireCreate(s.Parent)
	if key := statisticsName(s); d.Catalog().Find(key) != 0 {
		d.raiseOrSkip(n.IfNotExists, alreadyExists(key))
		return
	}
	keys := d.addStatisticsKeys(s, r, n.Exprs)
	s.Kinds = statisticsKinds(s, bind.Strings(n.StatTypes))
	for number := 0; s.Name == "" || d.Catalog().Find(statisticsName(s)) != 0; number++ {
		label := "stat"
		if number > 0 {
			label += strconv.Itoa(number)
		}
		s.Name = d.chooseName(r, keys, label)
	}
	d.put(s)
}

func statisticsName(s *catalog.Statistics) catalog.Name {
	return catalog.Name{Parent: s.Parent, Class: catalog.StatisticsNames, Name: s.Name}
}

// addStatisticsKeys defines the columns and expressions, and returns a name for each.
func (d runner) addStatisticsKeys(s *catalog.Statistics, r *catalog.Relation, elements []*pg.Node) (names []string) {
	if len(elements) > maxStatisticsKeys {
		fail(pgerr.TooManyColumns, "cannot have more than %d columns in statistics", maxStatisticsKeys)
	}
	for _, node := range elements {
		element := node.GetStatsElem()
		name := element.Name
		if fields := element.Expr.GetColumnRef().GetFields(); len(fields) == 1 {
			name = fields[0].GetString_().GetSval()
		}
		names = append(names, cmp.Or(element.Name, "expr"))
		if name != "" {
			d.addStatisticsColumn(s, r, name)
			continue
		}
		source, _, err := bind.DefineExpr(d.Context(), r, element.Expr, bind.ForStatistics, -1)
		pgerr.Check(err)
		if slices.ContainsFunc(s.Exprs, func(other *catalog.Source) bool { return other.SQL == source.SQL }) {
			fail(pgerr.DuplicateColumn, "duplicate expression in statistics definition")
		}
		s.Exprs = append(s.Exprs, source)
	}
	slices.Sort(s.Columns)
	return names
}

func (d runner) addStatisticsColumn(s *catalog.Statistics, r *catalog.Relation, name string) {
	position := r.ColumnIndex(name)
	switch {
	case bind.IsSystemColumn(name):
		fail(pgerr.FeatureNotSupported, "statistics creation on system columns is not supported")
	case position < 0:
		fail(pgerr.UndefinedColumn, `column "%s" does not exist`, name)
	case slices.Contains(s.Columns, position):
		fail(pgerr.DuplicateColumn, "duplicate column name in statistics definition")
	}
	if t := d.Catalog().Type(r.Columns[position].Type); !t.Ordered() {
		fail(pgerr.FeatureNotSupported, `column "%s" cannot be used in statistics because its type %s has no default btree operator class`,
			name, t)
	}
	s.Columns = append(s.Columns, position)
}

// statisticsKinds returns the letters of the kinds that are asked for, or else of all that apply.
func statisticsKinds(s *catalog.Statistics, asked []string) (letters []string) {
	several := len(s.Columns)+len(s.Exprs) > 1
	switch {
	case !several && len(s.Exprs) == 0:
		fail(pgerr.InvalidObjectDefinition, "extended statistics require at least 2 columns")
	case !several && len(asked) > 0:
		fail(pgerr.FeatureNotSupported, "when building statistics on a single expression, statistics kinds may not be specified")
	}
	unknown := slices.Clone(asked)
	for _, kind := range catalog.StatisticsKinds {
		if several && len(asked) == 0 || slices.Contains(asked, kind.Name) {
			letters = append(letters, kind.Letter)
		}
		unknown = slices.DeleteFunc(unknown, func(name string) bool { return name == kind.Name })
	}
	if len(unknown) > 0 {
		fail(pgerr.SyntaxError, `unrecognized statistics kind "%s"`, unknown[0])
	}
	if len(s.Exprs) > 0 {
		letters = append(letters, "e")
	}
	return letters
}

// findStatistics returns the object that a statement names, or the error that IF EXISTS may skip.
func (d runner) findStatistics(parts []*pg.Node) (_ catalog.Object, missing *pgerr.Error) {
	name := d.rangeVar(parts)
	pgerr.Check(d.Catalog().CheckUsage(name.Schemaname))
	if oid := d.Catalog().Lookup(catalog.StatisticsNames, name.Schemaname, name.Relname); oid != 0 {
		return d.Catalog().Object(oid), nil
	}
	if err := d.undefined(name); err.Code == pgerr.InvalidSchemaName {
		return nil, err
	}
	return nil, pgerr.New(pgerr.UndefinedObject, `statistics object "%s" does not exist`, strings.Join(bind.Strings(parts), "."))
}

func (d runner) alterStatistics(n *pg.AlterStatsStmt) {
	target := d.statisticsTarget(n.Stxstattarget)
	if _, missing := d.findStatistics(n.Defnames); missing != nil {
		d.raiseOrSkip(n.MissingOk, missing)
		return
	}
	s := d.named(pg.ObjectType_OBJECT_STATISTIC_EXT, pg.MakeListNode(n.Defnames)).(*catalog.Statistics)
	s.Target = target
	d.put(s)
}

// maxStatisticsTarget is PostgreSQL's limit.
const maxStatisticsTarget = 10000

// statisticsTarget reads the argument of SET STATISTICS. It returns nil for the default.
func (d runner) statisticsTarget(node *pg.Node) *int {
	target := int(node.GetInteger().GetIval())
	switch {
	case node == nil || target == -1:
		return nil
	case target < 0:
		fail(pgerr.InvalidParameterValue, "statistics target %d is too low", target)
	case target > maxStatisticsTarget:
		d.Notice(pgerr.Warning(pgerr.InvalidParameterValue, "lowering statistics target to %d", maxStatisticsTarget))
	}
	return new(min(target, maxStatisticsTarget))
}
