package bind

import (
	"slices"
	"strconv"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// Qualify splits a name of up to three parts into its schema and its last part.
func Qualify(path *catalog.Path, parts []string) (schema, name string, err error) {
	name = parts[len(parts)-1]
	switch len(parts) {
	case 1:
		return "", name, nil
	case 2:
		return parts[0], name, nil
	case 3:
		return parts[1], name, path.CheckDatabase(parts[0], parts[1], name)
	}
	return "", "", pgerr.New(pgerr.SyntaxError, "improper qualified name (too many dotted names): %s", strings.Join(parts, "."))
}

// Type resolves a type name and its modifier.
func Type(ctx Context, name *pg.TypeName) (_ *types.Type, typmod int32, err error) {
	defer pgerr.Catch(&err)
	t, typmod := newBinder(ctx).typeOf(name)
	return t, typmod, nil
}

func (b *binder) typeOf(n *pg.TypeName) (*types.Type, int32) {
	if n.Setof || n.PctType {
		unsupported(n.Location, "SETOF or %%TYPE in a type name")
	}
	parts := Strings(n.Names)
	schema, name, err := Qualify(b.Catalog, parts)
	check(n.Location, err)
	t := b.findType(schema, name)
	if element, isArray := strings.CutPrefix(name, "_"); t == nil && isArray && b.findType(schema, element) != nil {
		t = b.findType(schema, element).Array
	}
	switch {
	case t != nil:
	case types.IsUnbuilt(name):
		unsupported(n.Location, `type "%s"`, name)
	case b.Catalog.Relation(b.Catalog.Lookup(catalog.RelationNames, schema, name)) != nil:
		unsupported(n.Location, `using relation "%s" as a composite type`, name)
	case schema != "" && b.Catalog.FindSchema(schema) == 0:
		pgerr.Raise(catalog.UndefinedSchema(schema).At(n.Location))
	default:
		fail(n.Location, pgerr.UndefinedObject, `type "%s%s" does not exist`, strings.Join(parts, "."), strings.Repeat("[]", min(1, len(n.ArrayBounds))))
	}
	typmod := int32(-1)
	if len(n.Typmods) > 0 {
		args := make([]int32, len(n.Typmods))
		for i, arg := range n.Typmods {
			if arg.GetAConst().GetIval() == nil {
				fail(n.Location, pgerr.SyntaxError, "type modifiers must be simple constants or identifiers")
			}
			args[i] = arg.GetAConst().GetIval().Ival
		}
		typmod, err = t.Typmod(args)
		check(n.Location, err)
	}
	if len(n.ArrayBounds) > 0 {
		t = arrayOf(n.Location, t)
	}
	return t, typmod
}

func arrayOf(location int32, t *types.Type) *types.Type {
	if t.Array == nil {
		fail(location, pgerr.UndefinedObject, "could not find array type for data type %s", t)
	}
	return t.Array
}

func (b *binder) findType(schema, name string) *types.Type {
	key := schema + "." + name
	if b.frozen != nil {
		if oid, ok := b.frozen.Types[key]; ok {
			return b.Catalog.Type(oid)
		}
		return b.Catalog.Registry.TypeByName(name)
	}
	check(-1, b.Catalog.CheckUsage(schema))
	t := b.Catalog.Type(b.Catalog.Lookup(catalog.TypeNames, schema, name))
	if t != nil && t.OID >= catalog.FirstUserOID && b.records() {
		b.recording.Types[key] = t.OID
		b.use(catalog.Use{OID: t.OID})
	}
	return t
}

// records reports whether names being resolved belong to a definition being created.
func (b *binder) records() bool { return b.recording != nil && b.frozen == nil }

func (b *binder) use(u catalog.Use) {
	if b.records() && u.OID >= catalog.FirstUserOID && !slices.Contains(b.recording.Uses, u) {
		b.recording.Uses = append(b.recording.Uses, u)
	}
}

// relationOID resolves the name of a relation or an index.
func (b *binder) relationOID(location int32, schema, name string) catalog.OID {
	key := schema + "." + name
	if b.frozen != nil {
		if oid, ok := b.frozen.Relations[key]; ok {
			return oid
		}
		if schema == "" {
			schema = "pg_catalog"
		}
	}
	check(location, b.Catalog.CheckUsage(schema))
	oid := b.Catalog.Lookup(catalog.RelationNames, schema, name)
	if oid == 0 {
		pgerr.Raise(catalog.UndefinedRelation(schema, name).At(location))
	}
	// System relations are found again by name: their OIDs may differ between releases.
	if b.records() && oid >= catalog.FirstUserOID {
		b.recording.Relations[key] = oid
		b.use(catalog.Use{OID: oid})
	}
	return oid
}

func (b *binder) relation(n *pg.RangeVar) *catalog.Relation {
	check(n.Location, b.Catalog.CheckDatabase(n.Catalogname, n.Schemaname, n.Relname))
	r := b.Catalog.Relation(b.relationOID(n.Location, n.Schemaname, n.Relname))
	if r == nil {
		pgerr.Raise(pgerr.New(pgerr.WrongObjectType, `cannot open relation "%s"`, n.Relname).
			WithDetail("This operation is not supported for indexes.").At(n.Location))
	}
	if r.Temporary && r.Parent != b.Catalog.Temporary {
		fail(-1, pgerr.FeatureNotSupported, "cannot access temporary tables of other sessions")
	}
	return r
}

// columnNames returns a name for each column that the text being bound can
// see, or "" for one that it cannot.
func (b *binder) columnNames(r *catalog.Relation) []string {
	if b.frozen != nil && b.frozen.Columns[r.OID] != nil {
		return b.frozen.Columns[r.OID]
	}
	names := make([]string, len(r.Columns))
	for _, i := range r.LiveColumns() {
		names[i] = r.Columns[i].Name
	}
	if b.records() && r.System == nil {
		b.recording.Columns[r.OID] = names
	}
	return names
}

// regclass resolves a literal that names a relation.
func (b *binder) regclass(location int32, text string) types.Value {
	if oid, err := strconv.ParseUint(text, 10, 32); err == nil {
		return types.NewInt(int64(oid))
	}
	parts, err := SplitName(text)
	check(location, err)
	schema, name, err := Qualify(b.Catalog, parts)
	check(location, err)
	return types.NewInt(int64(b.relationOID(location, schema, name)))
}

// SplitName reads a dotted name from a string, folding unquoted parts to lower case.
func SplitName(text string) ([]string, error) {
	invalid := pgerr.New(pgerr.InvalidName, "invalid name syntax")
	var parts []string
	for rest := text; ; rest = rest[1:] {
		rest = strings.TrimSpace(rest)
		var part string
		if strings.HasPrefix(rest, `"`) {
			for strings.HasPrefix(rest, `"`) {
				piece, after, closed := strings.Cut(rest[1:], `"`)
				if !closed {
					return nil, invalid
				}
				part, rest = part+piece, after
				if strings.HasPrefix(rest, `"`) {
					part += `"`
				}
			}
		} else {
			end := strings.IndexAny(rest+".", ". \t\n")
			part, rest = strings.Map(lowerASCII, rest[:end]), rest[end:]
		}
		rest = strings.TrimSpace(rest)
		if part == "" || rest != "" && rest[0] != '.' {
			return nil, invalid
		}
		parts = append(parts, part)
		if rest == "" {
			return parts, nil
		}
	}
}

func lowerASCII(r rune) rune {
	if 'A' <= r && r <= 'Z' {
		return r + 'a' - 'A'
	}
	return r
}

// OutputName returns the name that PostgreSQL gives an expression with no alias.
func OutputName(n *pg.Node) string {
	if name, _ := figureName(n); name != "" {
		return name
	}
	return "?column?"
}

// figureName also reports whether the name is strong enough to survive a cast.
func figureName(node *pg.Node) (name string, strong bool) {
	lastString := func(nodes []*pg.Node) string {
		for _, n := range slices.Backward(nodes) {
			if s := n.GetString_(); s != nil {
				return s.Sval
			}
		}
		return ""
	}
	switch n := node.GetNode().(type) {
	case *pg.Node_ColumnRef:
		name = lastString(n.ColumnRef.Fields)
	case *pg.Node_AIndirection:
		name = lastString(n.AIndirection.Indirection)
		if name == "" {
			return figureName(n.AIndirection.Arg)
		}
	case *pg.Node_FuncCall:
		name = lastString(n.FuncCall.Funcname)
	case *pg.Node_AExpr:
		if n.AExpr.Kind == pg.A_Expr_Kind_AEXPR_NULLIF {
			name = "nullif"
		}
	case *pg.Node_TypeCast:
		name, strong = figureName(n.TypeCast.Arg)
		if !strong {
			return lastString(n.TypeCast.TypeName.Names), false
		}
	case *pg.Node_CollateClause:
		return figureName(n.CollateClause.Arg)
	case *pg.Node_CaseExpr:
		name, strong = figureName(n.CaseExpr.Defresult)
		if !strong {
			return "case", false
		}
	case *pg.Node_SubLink:
		name = subLinkName(n.SubLink)
	case *pg.Node_GroupingFunc:
		name = "grouping"
	case *pg.Node_MergeSupportFunc:
		name = "merge_action"
	case *pg.Node_AArrayExpr:
		name = "array"
	case *pg.Node_JsonObjectConstructor:
		name = "json_object"
	case *pg.Node_JsonArrayConstructor:
		name = "json_array"
	case *pg.Node_RowExpr:
		name = "row"
	case *pg.Node_CoalesceExpr:
		name = "coalesce"
	case *pg.Node_MinMaxExpr:
		name = strings.ToLower(strings.TrimPrefix(n.MinMaxExpr.Op.String(), "IS_"))
	case *pg.Node_SqlvalueFunction:
		name = keywordName(n.SqlvalueFunction)
	}
	return name, name != ""
}

func keywordName(n *pg.SQLValueFunction) string {
	return strings.ToLower(strings.TrimSuffix(strings.TrimPrefix(n.Op.String(), "SVFOP_"), "_N"))
}

func subLinkName(n *pg.SubLink) string {
	switch n.SubLinkType {
	case pg.SubLinkType_EXISTS_SUBLINK:
		return "exists"
	case pg.SubLinkType_ARRAY_SUBLINK:
		return "array"
	case pg.SubLinkType_EXPR_SUBLINK:
		s := n.Subselect.GetSelectStmt()
		for s.Larg != nil {
			s = s.Larg
		}
		if len(s.TargetList) == 0 {
			return numberedName(0)
		}
		return targetName(s.TargetList[0].GetResTarget())
	}
	return ""
}

func targetName(t *pg.ResTarget) string {
	if t.Name != "" {
		return t.Name
	}
	return OutputName(t.Val)
}
