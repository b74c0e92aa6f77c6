package syscat

import (
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/types"
)

// This file shows the aggregates, operators and casts that users have made.

func registerAggregates(reg registrar) {
	reg.tables(table{
		name: "pg_aggregate", oid: 2600, keyed: "aggfnoid", rows: aggregateRows,
		columns: `aggfnoid:regproc aggkind:char=n aggnumdirectargs:int2 aggtransfn:regproc
			aggfinalfn:regproc aggcombinefn:regproc aggserialfn:regproc aggdeserialfn:regproc aggmtransfn:regproc
			aggminvtransfn:regproc aggmfinalfn:regproc aggfinalextra:bool aggmfinalextra:bool aggfinalmodify:char=r
			aggmfinalmodify:char=r aggsortop:oid aggtranstype:oid aggtransspace:int4 aggmtranstype:oid aggmtransspace:int4
			agginitval:text aggminitval:text`,
	})
}

func aggregateRows(s *scan) {
	for r := range objectsOf[*catalog.Routine](s, catalog.RoutineNames) {
		a := r.Aggregate
		if a == nil {
			continue
		}
		cells := row{
			"aggfnoid": r.OID, "aggtransfn": s.Catalog.Referenced(a.Transition).OID, "aggfinalfn": s.Catalog.Referenced(a.Final).OID,
			"aggcombinefn": s.Catalog.Referenced(a.Combine).OID, "aggfinalextra": a.FinalExtra, "aggtranstype": a.State,
		}
		if a.Initial != nil {
			cells["agginitval"] = types.NewString(*a.Initial)
		}
		s.add(cells)
	}
}

func addUserOperators(s *scan) {
	for o := range objectsOf[*catalog.Operator](s, catalog.OperatorNames) {
		binary := len(o.Operands) == 2
		s.add(row{
			"oid": o.OID, "oprname": o.Name, "oprnamespace": o.Parent, "oprowner": o.Owner, "oprkind": choose(binary, "b", "l"),
			"oprleft": choose(binary, o.Operands[0], 0), "oprright": o.Operands[len(o.Operands)-1], "oprresult": o.Result,
			"oprcode": s.Catalog.Referenced(o.Func).OID,
		})
	}
}

func addUserCasts(s *scan) {
	for _, c := range s.Catalog.Casts {
		s.add(row{
			"oid": c.OID, "castsource": c.Source, "casttarget": c.Target, "castcontext": "iae"[c.Context:],
			"castfunc": s.Catalog.Referenced(c.Func).OID, "castmethod": choose(c.Func != nil, "f", choose(c.InOut, "i", "b")),
		})
	}
	for m := range objectsOf[*catalog.Multirange](s, catalog.TypeNames) {
		for _, r := range s.Catalog.RoutinesIn(m.Parent, m.Name) {
			if r.Constructs && len(r.Params) == 1 && r.Params[0].Type == m.Range {
				// The cast has no descriptor, so it borrows its function's OID.
				s.add(row{
					"oid": r.OID, "castsource": m.Range, "casttarget": m.OID, "castcontext": "e", "castfunc": r.OID, "castmethod": "f",
				})
			}
		}
	}
}

// addressOf returns the address of an object that another refers to, or of an array type. It is zero for a role, a database or an index.
func addressOf(cat *catalog.Path, oid catalog.OID) address {
	switch cat.Object(oid).(type) {
	case *catalog.Schema:
		return address{class: pgNamespace, oid: oid}
	case *catalog.Routine:
		return address{class: pgProc, oid: oid}
	case *catalog.Operator:
		return address{class: pgOperator, oid: oid}
	case *catalog.SearchConfig:
		return address{class: pgTSConfig, oid: oid}
	case *catalog.SearchDictionary:
		return address{class: pgTSDict, oid: oid}
	case *catalog.Collation:
		return address{class: pgCollation, oid: oid}
	case *catalog.Cast:
		return address{class: pgCast, oid: oid}
	case *catalog.Extension:
		return address{class: pgExtension, oid: oid}
	}
	if cat.Type(oid) == nil {
		return address{}
	}
	return address{class: pgType, oid: oid}
}

// dependOnReferences adds all that a routine, an operator or a cast depends on.
func (s *scan) dependOnReferences(object catalog.Object) {
	for _, oid := range distinct(catalog.References(object)) {
		if to := addressOf(s.Catalog, oid); to != (address{}) {
			s.depend(addressOf(s.Catalog, object.Head().OID), to, choose(oid == catalog.PartOf(object), internal, normal))
		}
	}
}
