package bind

import (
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

// relationOID resolves the name of a relation or an index.
func (b *binder) relationOID(location int32, schema, name string) catalog.OID {
	key := schema + "." + name
	if b.definition != nil {
		if oid, ok := b.definition.Relations[key]; ok {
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
	if b.isRecording() && oid >= catalog.FirstUserOID {
		b.recording.Relations[key] = oid
		b.recordUse(catalog.Use{OID: oid})
	}
	return oid
}

// relation resolves the name of a table, a view or a sequence.
func (b *binder) relation(n *pg.RangeVar) *catalog.Relation {
	check(n.Location, b.Catalog.CheckDatabase(n.Catalogname, n.Schemaname, n.Relname))
	r := b.Catalog.Relation(b.relationOID(n.Location, n.Schemaname, n.Relname))
	if r == nil {
		pgerr.Raise(pgerr.New(pgerr.WrongObjectType, `cannot open relation "%s"`, n.Relname).
			WithDetail("This operation is not supported for indexes.").At(n.Location))
	}
	if r.Kind == catalog.KindComposite {
		pgerr.Raise(pgerr.New(pgerr.WrongObjectType, `cannot open relation "%s"`, n.Relname).
			WithDetail("This operation is not supported for composite types.").At(n.Location))
	}
	if r.Temporary && r.Parent != b.Catalog.Temporary {
		fail(noLocation, pgerr.FeatureNotSupported, "cannot access temporary tables of other sessions")
	}
	return r
}

// columnNames returns a name for each column that the text being bound can
// see, or "" for one that it cannot.
func (b *binder) columnNames(r *catalog.Relation) []string {
	if b.definition != nil && b.definition.Columns[r.OID] != nil {
		return b.definition.Columns[r.OID]
	}
	if b.isRecording() && b.recording.Columns[r.OID] != nil {
		return b.recording.Columns[r.OID]
	}
	names := make([]string, len(r.Columns))
	for _, i := range r.LiveColumns() {
		names[i] = r.Columns[i].Name
	}
	if b.isRecording() && r.System == nil {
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
	var parts []string
	for {
		part, rest := cutIdentifier(strings.TrimSpace(text))
		rest = strings.TrimSpace(rest)
		if part == "" || rest != "" && rest[0] != '.' {
			return nil, pgerr.New(pgerr.InvalidName, "invalid name syntax")
		}
		parts = append(parts, part)
		if rest == "" {
			return parts, nil
		}
		text = rest[1:]
	}
}

// cutIdentifier splits off the identifier at the start of text. That is "" if there is none, or its quote is not closed.
func cutIdentifier(text string) (identifier, rest string) {
	if !strings.HasPrefix(text, `"`) {
		end := strings.IndexAny(text+".", ". \t\n")
		return strings.Map(lowerASCII, text[:end]), text[end:]
	}
	for {
		piece, after, closed := strings.Cut(text[1:], `"`)
		if !closed {
			return "", ""
		}
		identifier += piece
		if !strings.HasPrefix(after, `"`) {
			return identifier, after
		}
		identifier += `"` // a doubled quote stands for one
		text = after
	}
}

func lowerASCII(r rune) rune {
	if 'A' <= r && r <= 'Z' {
		return r + 'a' - 'A'
	}
	return r
}
