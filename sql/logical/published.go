package logical

// This file is what pgoutput knows of a table: which of its changes go out, as which table, and how that is described.

import (
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/executor"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/txn/feed"
)

// publishedTable is a table as the publications send it.
type publishedTable struct {
	catalog.Published
	types   []*types.Type // of the columns of As
	filters [catalog.ChangeTruncate]func(row []types.Value) (bool, error)
	// sources has, for each column of As, its position in the table or -1. It is nil if As is the table.
	sources      []int
	old, current []types.Value // the rows in terms of As
	isDescribed  bool
}

func changeOf(kind feed.Kind) catalog.Change {
	switch kind {
	case feed.Insert:
		return catalog.ChangeInsert
	case feed.Update:
		return catalog.ChangeUpdate
	}
	return catalog.ChangeDelete
}

func (p *pgoutput) publishedTable(r *catalog.Relation) (t *publishedTable, err error) {
	if known := p.published[r.OID]; known != nil {
		return known, nil
	}
	t = &publishedTable{}
	t.Published, err = p.snapshot.Published(p.database(), p.existingPublications(), r)
	if err != nil {
		return nil, err
	}
	t.types = columnTypes(p.snapshot, t.As)
	for change, conditions := range t.Filters {
		t.filters[change], err = executor.CompileRowFilters(p.snapshot, t.As, conditions)
		if err != nil {
			return nil, err
		}
	}
	if t.As != r {
		t.mapColumns(r)
	}
	p.published[r.OID] = t
	return t, nil
}

// existingPublications leaves out, with a warning, those that the current change precedes or outlives.
func (p *pgoutput) existingPublications() []string {
	return slices.DeleteFunc(slices.Clone(p.publications), func(name string) bool {
		_, missing := p.snapshot.PublicationNamed(p.database(), name)
		if missing != nil && !p.warned[name] {
			p.warned[name] = true
			p.Notice(pgerr.Warning(pgerr.ObjectNotInPrerequisiteState, `skipped loading publication "%s"`, name).
				WithDetail("The publication does not exist at this point in the WAL.").
				WithHint("Create the publication if it does not exist."))
		}
		return missing != nil
	})
}

// mapColumns finds the columns of an ancestor in its partition.
func (t *publishedTable) mapColumns(partition *catalog.Relation) {
	for _, wanted := range t.As.Columns {
		isSame := func(c catalog.Column) bool { return !c.Dropped && !wanted.Dropped && c.Name == wanted.Name }
		t.sources = append(t.sources, slices.IndexFunc(partition.Columns, isSame))
	}
	t.old = make([]types.Value, len(t.sources))
	t.current = make([]types.Value, len(t.sources))
}

// convert returns a row of the table, or nil, in terms of As. It may use buf.
func (t *publishedTable) convert(row, buf []types.Value) []types.Value {
	if row == nil || t.sources == nil {
		return row
	}
	for i, source := range t.sources {
		if source >= 0 {
			buf[i] = row[source]
		}
	}
	return buf
}

// filter converts a change, and leaves out each row that the row filters reject. So an update
// of a row that enters or leaves the publication becomes an insert or a delete.
func (t *publishedTable) filter(kind feed.Kind, old, current []types.Value) (_ feed.Kind, _, _ []types.Value, err error) {
	passes := t.filters[changeOf(kind)]
	keep := func(row []types.Value) []types.Value {
		if row == nil {
			return nil
		}
		isKept, filterErr := passes(row)
		err = cmp.Or(err, filterErr)
		if !isKept {
			return nil
		}
		return row
	}
	hadOld := old != nil
	old = keep(t.convert(old, t.old))
	current = keep(t.convert(current, t.current))
	switch {
	case current == nil:
		kind = feed.Delete
	case old == nil && hadOld:
		kind = feed.Insert
	}
	return kind, old, current, err
}

// describe precedes each change that is sent. It begins the transaction, and tells the consumer of the table if that is news.
func (p *pgoutput) describe(t *publishedTable) error {
	if err := p.sendBegin(); err != nil || t.isDescribed {
		return err
	}
	t.isDescribed = true
	var messages [][]byte
	for _, position := range t.Columns {
		if columnType := t.types[position]; !isBuiltin(columnType) {
			messages = append(messages, p.typeMessage(columnType))
		}
	}
	messages = append(messages, p.relationMessage(t))
	description := string(slices.Concat(messages...))
	if p.described[t.As.OID] == description {
		return nil
	}
	p.described[t.As.OID] = description
	for _, message := range messages {
		if err := p.emit(message); err != nil {
			return err
		}
	}
	return nil
}

// isBuiltin reports whether every PostgreSQL knows a type by its OID.
func isBuiltin(t *types.Type) bool {
	const firstUnfixedOID = 10000
	return t.OID < firstUnfixedOID && t.Extension == ""
}

// typeMessage names a domain by its base type.
func (p *pgoutput) typeMessage(t *types.Type) []byte {
	base := t.Underlying()
	schema := catalog.PgCatalog
	if base.Extension != "" {
		schema = p.catalog().SchemaOf(base.Extension)
	} else if object := p.snapshot.TypeObject(base.OID); object != nil {
		schema = object.Head().Parent
	}
	message := binary.BigEndian.AppendUint32([]byte{'Y'}, t.OID)
	return appendString(p.appendSchema(message, schema), base.Name)
}

func (p *pgoutput) appendSchema(message []byte, schema catalog.OID) []byte {
	if schema == catalog.PgCatalog {
		return appendString(message, "")
	}
	return appendString(message, p.snapshot.Schema(schema).Name)
}

func (p *pgoutput) relationMessage(t *publishedTable) []byte {
	r := t.As
	identity := r.ReplicaIdentityColumns()
	message := binary.BigEndian.AppendUint32([]byte{'R'}, r.OID)
	message = appendString(p.appendSchema(message, r.Parent), r.Name)
	message = append(message, r.ReplicaIdentityKind()...)
	message = binary.BigEndian.AppendUint16(message, uint16(len(t.Columns)))
	for _, position := range t.Columns {
		column := &r.Columns[position]
		message = append(message, bitIf(slices.Contains(identity, position), 1))
		message = appendString(message, column.Name)
		message = binary.BigEndian.AppendUint32(message, column.Type)
		message = binary.BigEndian.AppendUint32(message, uint32(column.Typmod))
	}
	return message
}
