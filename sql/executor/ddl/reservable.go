package ddl

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/bind"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/executor/table"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

func isReservableOption(node *pg.Node) bool {
	o := node.GetDefElem()
	return o.Defnamespace+"."+o.Defname == catalog.ReservableOption
}

// reservableOptions returns those that a command sets or resets on a column, if it is such a command.
func reservableOptions(n *pg.AlterTableCmd) []*pg.Node {
	if n.Subtype != pg.AlterTableType_AT_SetOptions && n.Subtype != pg.AlterTableType_AT_ResetOptions {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(n.Def.GetList().Items), func(node *pg.Node) bool { return !isReservableOption(node) })
}

// setReservable runs the part of ALTER COLUMN that sets or resets catalog.ReservableOption.
func setReservable(r *catalog.Relation, n *pg.AlterTableCmd) {
	for _, node := range reservableOptions(n) {
		c := &r.Columns[column(r, n.Name)]
		c.Options = withoutOption(slices.Clone(c.Options), catalog.ReservableOption)
		if n.Subtype == pg.AlterTableType_AT_ResetOptions {
			continue
		}
		value := optionText(node.GetDefElem())
		if _, ok := types.ParseBool(value); !ok {
			fail(pgerr.InvalidParameterValue, `invalid value for boolean option "%s": %s`, catalog.ReservableOption, value)
		}
		if r.Kind != catalog.KindTable {
			unsupported("a reservable column in a %s", r.Kind.Noun())
		}
		c.Options = append(c.Options, catalog.ReservableOption+"="+value)
	}
}

// setReservableInDescendants repeats setReservable, since the table that stores a row decides how it is updated.
func (d runner) setReservableInDescendants(r *catalog.Relation, n *pg.AlterTableCmd) {
	if len(reservableOptions(n)) == 0 {
		return
	}
	for _, descendant := range d.descendants(r.OID) {
		d.inChild(descendant.OID).alter(descendant.OID, func(a *alteration) { setReservable(a.table, n) })
	}
}

func inheritReservable(c, from *catalog.Column) {
	if from.Reservable() && !c.Reservable() {
		c.Options = append(slices.Clone(c.Options), catalog.ReservableOption+"=true")
	}
}

// followReservable precedes any change of a descriptor, from before to after, which is nil if it is dropped.
// It writes the transaction's own reservations in a table, and notes the tables that checkReservable must look at.
func (d runner) followReservable(before, after catalog.Object) {
	if r, ok := before.(*catalog.Relation); ok && r.ReservableColumns() != nil {
		pgerr.Check(d.Txn().WriteReservations(table.Prefix(r.FileNode)))
	}
	switch changed := after.(type) {
	case *catalog.Relation:
		d.noteIfReservable(changed)
	case *catalog.Domain:
		for _, column := range d.Catalog().ColumnsStoring(changed.OID) {
			d.noteIfReservable(column.Table)
		}
	}
}

func (d runner) noteIfReservable(r *catalog.Relation) {
	if r.ReservableColumns() != nil && !slices.Contains(*d.reservable, r.OID) {
		*d.reservable = append(*d.reservable, r.OID)
	}
}

// checkReservable refuses what the statement has combined with a reservable column, if that
// cannot be done. It comes last, so that it does not matter which of the two was there first.
func (d runner) checkReservable() {
	for _, oid := range *d.reservable {
		if r := d.Catalog().Relation(oid); r != nil {
			pgerr.Check(bind.CheckReservable(d.Context(), r))
		}
	}
	*d.reservable = nil
}
