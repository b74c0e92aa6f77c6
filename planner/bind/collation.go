package bind

import (
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/locale"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// FindCollation resolves the name of a collation.
func FindCollation(cat *catalog.Path, parts []string) (*locale.Collation, error) {
	schema, name, err := Qualify(cat, parts)
	if err != nil {
		return nil, err
	}
	if schema != "" && cat.FindSchema(schema) == 0 {
		return nil, catalog.UndefinedSchema(schema)
	}
	if err := cat.CheckUsage(schema); err != nil {
		return nil, err
	}
	if c := cat.CollationWithOID(cat.Lookup(catalog.CollationNames, schema, name)); c != nil {
		return c, nil
	}
	if tag, isICU := strings.CutSuffix(name, "-x-icu"); isICU {
		_, err := locale.Definition{Provider: locale.ICU, Locale: tag}.Collator()
		if pgerr.Is(err, pgerr.FeatureNotSupported) {
			return nil, err
		}
	}
	return nil, pgerr.New(pgerr.UndefinedObject, `collation "%s" for encoding "UTF8" does not exist`, strings.Join(parts, "."))
}

// Collation resolves the name in a COLLATE clause on something of type t. It returns nil for no name.
func Collation(ctx Context, t *types.Type, name []*pg.Node) (_ *locale.Collation, err error) {
	defer pgerr.Catch(&err)
	return newBinder(ctx).collationFor(t, name, noLocation), nil
}

func (b *binder) collationFor(t *types.Type, name []*pg.Node, location int32) *locale.Collation {
	if len(name) == 0 {
		return nil
	}
	c := b.collationNamed(Strings(name), location)
	if t != types.Unknown && t.Collation() == nil {
		fail(location, pgerr.DatatypeMismatch, "collations are not supported by type %s", t)
	}
	return c
}

func (b *binder) collationNamed(parts []string, location int32) *locale.Collation {
	written := strings.Join(parts, ".")
	if b.definition != nil {
		if ref, recorded := b.definition.Collations[written]; recorded {
			return b.Catalog.Collation(ref)
		}
		parts = []string{"pg_catalog", parts[len(parts)-1]}
	}
	c, err := FindCollation(b.Catalog, parts)
	check(location, err)
	if b.isRecording() {
		b.recording.Collations[written] = c.Ref
		b.recordUse(catalog.Use{OID: c.OID})
	}
	return c
}

func (b *binder) collate(s *scope, n *pg.CollateClause) *plan.Expr {
	collated := b.expr(s, n.Arg).Copy()
	collated.Collated = b.collationFor(collated.Type, n.Collname, n.Location).Explicit()
	b.hasCollateClause = true
	if b.tracing() {
		b.trace.Collations[n] = collated.Collated
	}
	return collated
}

// columnCollation returns the collation of a relation's column, or nil if it is that of its type.
func (b *binder) columnCollation(r *catalog.Relation, c *catalog.Column) *locale.Collation {
	isCatalog := r.System != nil && r.Kind == catalog.KindTable && r.OID != 0 // a transition table has no OID
	if isCatalog && b.Catalog.Type(c.Type).Collation() != nil {
		return locale.CollationC
	}
	return b.Catalog.Collation(c.Collation)
}

// checkMismatch refuses a conflict of collations. A stored definition was checked when it was made, or else
// dates from a release in which all collations were alike, so there it means "C".
func (b *binder) checkMismatch(c *locale.Collation, location int32) {
	if b.definition == nil {
		check(location, c.Mismatch())
	}
}

// merged returns the collation of an operation's inputs, among which two COLLATE clauses must agree.
func (b *binder) merged(inputs ...*plan.Expr) *locale.Collation {
	c := plan.CollationOf(inputs...)
	if c.IsExplicit() {
		b.checkMismatch(c, inputs[len(inputs)-1].Location)
	}
	return c
}

// determined returns the collation that c stands for in this database. It fails if there is none.
func (b *binder) determined(c *locale.Collation, purpose string, location int32) *locale.Collation {
	switch {
	case c.IsDetermined():
	case b.definition == nil:
		pgerr.Raise(pgerr.New(pgerr.IndeterminateCollation, "could not determine which collation to use for %s", purpose).
			WithHint("Use the COLLATE clause to set the collation explicitly.").At(location))
	default:
		return locale.CollationC
	}
	return b.Catalog.InDatabase(b.Catalog.Database, c)
}

const stringComparison = "string comparison"

// applyCollation gives a new call the collation of its arguments, if its function needs that.
func (b *binder) applyCollation(call *plan.Expr) {
	use := call.Func.CollationUse()
	if use == function.IgnoresCollation && !b.hasCollateClause {
		return
	}
	c := b.merged(call.Args...)
	call.Collated = c // so that enclosing calls need not derive it again
	switch use {
	case function.Equates, function.Orders:
		b.compareBy(call, c, use)
	case function.PassesCollation:
		if !c.IsDefault() {
			call.Input = c.Implicit()
		}
	case function.Localizes:
		c = b.determined(c, call.Func.Name+"() function", call.Location)
		if collator := c.Collator(); collator.IsSimple() {
			call.Func = call.Func.In(collator.Locale())
		} else {
			call.Input = c
		}
	}
}

// compareBy makes an operation compare its arguments by their collation c, unless their bytes give the same answers.
func (b *binder) compareBy(e *plan.Expr, c *locale.Collation, use function.CollationUse) {
	if c == nil {
		return
	}
	c = b.determined(c, stringComparison, e.Location)
	if collator := c.Collator(); collator.Equality() != nil || use == function.Orders && collator.Ordering() != nil {
		e.Input = c
	}
}

// sortCollator returns what orders a key of ORDER BY, GROUP BY or the like, or nil for the order of code points.
func (b *binder) sortCollator(key *plan.Expr) *locale.Collator {
	c := key.Collation()
	if c == nil {
		return nil
	}
	b.checkMismatch(c, key.Location)
	return b.determined(c, stringComparison, key.Location).Collator().Ordering()
}

// sameKey reports whether two expressions are equal, and so are their collations.
func sameKey(a, b *plan.Expr) bool {
	return plan.Equal(a, b) && a.Collation().Implicit().Same(b.Collation().Implicit())
}

// withCollators returns the fields of a new record, each with what orders it in this database.
func (b *binder) withCollators(fields []types.Field) []types.Field {
	for i, f := range fields {
		if f.Collation != nil || f.Type == types.Unknown {
			fields[i].Collator = b.Catalog.InDatabase(b.Catalog.Database, f.Collation).Collator().Ordering()
		}
	}
	return fields
}

// keepArbitersWith leaves only the indexes that have a key with the collation that a conflict target names for it.
func keepArbitersWith(conflict *plan.OnConflict, key *plan.Expr, c *locale.Collation) {
	conflict.Arbiters = slices.DeleteFunc(conflict.Arbiters, func(ix *plan.Index) bool {
		return !slices.ContainsFunc(ix.Exprs, func(e *plan.Expr) bool {
			return plan.Equal(e, key) && e.Collation() != nil && e.Collation().OID == c.OID
		})
	})
}
