package ddl

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/bind"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

func (d runner) createEnum(n *pg.CreateEnumStmt) {
	e := &catalog.Enum{Header: d.typeHeader(n.TypeName), ArrayOID: d.newOID()}
	for i, label := range bind.Strings(n.Vals) {
		d.labelIsFree(e, label, false)
		e.Labels = append(e.Labels, catalog.EnumLabel{OID: d.newOID(), Label: label, Order: float64(i + 1)})
	}
	d.put(e)
}

func (d runner) labelIsFree(e *catalog.Enum, label string, skip bool) bool {
	if len(label) > maxNameBytes {
		pgerr.Raise(pgerr.New(pgerr.InvalidName, `invalid enum label "%s"`, label).
			WithDetail("Labels must be %d bytes or less.", maxNameBytes))
	}
	taken := slices.ContainsFunc(e.Labels, func(l catalog.EnumLabel) bool { return l.Label == label })
	if taken {
		d.raiseOrSkip(skip, pgerr.New(pgerr.DuplicateObject, `enum label "%s" already exists`, label))
	}
	return !taken
}

func (d runner) alterEnum(n *pg.AlterEnumStmt) {
	name := pg.MakeListNode(n.TypeName)
	t, _, err := bind.Type(d.Context(), typeNameOf(name))
	pgerr.Check(err)
	if t.Category != types.CategoryEnum || t.Base != nil {
		fail(pgerr.WrongObjectType, "%s is not an enum", t)
	}
	e := d.named(pg.ObjectType_OBJECT_TYPE, name).(*catalog.Enum)
	position := func(label string) int {
		i := slices.IndexFunc(e.Labels, func(l catalog.EnumLabel) bool { return l.Label == label })
		if i < 0 {
			fail(pgerr.InvalidParameterValue, `"%s" is not an existing enum label`, label)
		}
		return i
	}
	if n.OldVal != "" {
		position(n.OldVal) // a missing label is reported before a taken one
	}
	if !d.labelIsFree(e, n.NewVal, n.SkipIfNewValExists) {
		return
	}
	if n.OldVal != "" {
		e.Labels[position(n.OldVal)].Label = n.NewVal
		d.put(e)
		return
	}
	at, order := len(e.Labels), 1.0
	if n.NewValNeighbor != "" {
		at = position(n.NewValNeighbor)
		if n.NewValIsAfter {
			at++
		}
	}
	switch {
	case len(e.Labels) == 0:
	case at == 0:
		order = e.Labels[0].Order - 1
	case at == len(e.Labels):
		order = e.Labels[at-1].Order + 1
	default:
		before, after := e.Labels[at-1].Order, e.Labels[at].Order
		order = (before + after) / 2
		if order == before || order == after {
			fail(pgerr.ProgramLimitExceeded, "no room is left between these two enum labels")
		}
	}
	e.Labels = slices.Insert(e.Labels, at, catalog.EnumLabel{OID: d.newOID(), Label: n.NewVal, Order: order})
	d.put(e)
}
