package syscat

import "github.com/txdb/txdb/sql/catalog"

func registerConstraints(reg registrar) {
	reg.tables(table{
		name: "pg_constraint", oid: pgConstraint, keyed: "oid conrelid conname confrelid conindid contypid", rows: constraintRows,
		columns: `oid:oid conname:name connamespace:oid contype:char condeferrable:bool condeferred:bool convalidated:bool
			conrelid:oid contypid:oid conindid:oid conparentid:oid confrelid:oid confupdtype:char confdeltype:char
			confmatchtype:char conislocal:bool=t coninhcount:int2 connoinherit:bool=t conkey:_int2 confkey:_int2 conpfeqop:_oid
			conppeqop:_oid conffeqop:_oid confdelsetcols:_int2 conexclop:_oid conbin:pg_node_tree`,
	})
}

func constraintRows(s *scan) {
	switch {
	case s.Key == "" || s.Key == "conname" || oidOf(s.Value) == 0:
		for d := range s.domains() {
			addDomainConstraints(s, d)
		}
	case domainWith(s.Catalog, oidOf(s.Value)) != nil:
		addDomainConstraints(s, domainWith(s.Catalog, oidOf(s.Value)))
	}
	switch s.Key {
	case "contypid", "conrelid":
		if oidOf(s.Value) == 0 {
			s.Key = "" // zero stands for none, in any table
		}
	case "conname":
		for r := range s.Catalog.TablesWithConstraint(s.Value.Str()) {
			if relationOf(s.Catalog, r.OID) != nil {
				addOwnConstraints(s, r)
				addForeignKeys(s, r)
			}
		}
		return
	case "confrelid", "conindid":
		if r := relationOf(s.Catalog, oidOf(s.Value)); r != nil {
			addOwnConstraints(s, r)
			for _, reference := range s.Catalog.ReferencesTo(r.OID) {
				s.add(s.foreignKeyRow(reference.Child, reference.Key))
			}
		}
		if oidOf(s.Value) != 0 {
			return
		}
		s.Key = "" // zero stands for none, in any table
	}
	for r := range s.relations() {
		addOwnConstraints(s, r)
		addForeignKeys(s, r)
	}
}

// addOwnConstraints adds those that involve no other table.
func addOwnConstraints(s *scan, r *catalog.Relation) {
	for _, ix := range r.Indexes {
		if ix.Exclusion != nil {
			var keys []int
			for _, key := range ix.Keys {
				keys = append(keys, choose(key.Expr == nil, key.Column+1, 0))
			}
			s.add(s.constraintRow(r, ix.Constraint, "x").
				With(row{"conindid": ix.OID, "conkey": keys, "conexclop": s.exclusionOperators(r, &ix)}))
		} else if ix.Constraint != nil {
			s.add(s.constraintRow(r, ix.Constraint, choose(ix.Primary, "p", "u")).
				With(row{"conindid": ix.OID, "conkey": attnums(ix.KeyColumns())}))
		}
	}
	for _, c := range r.Checks {
		s.add(s.constraintRow(r, &c.Constraint, "c").With(row{
			"conkey": columnsRead(r, c.Expr), "conbin": nodeTree(checkTree, c.OID, 0),
		}))
	}
}

func addForeignKeys(s *scan, r *catalog.Relation) {
	for i := range r.ForeignKeys {
		s.add(s.foreignKeyRow(r, &r.ForeignKeys[i]))
	}
}

func (s *scan) constraintRow(r *catalog.Relation, c *catalog.Constraint, kind string) row {
	return row{
		"oid": c.OID, "conname": c.Name, "connamespace": r.Parent, "contype": kind, "conrelid": r.OID,
		"condeferrable": c.Deferrable, "condeferred": c.Deferred, "convalidated": !c.NotValid,
		"confupdtype": " ", "confdeltype": " ", "confmatchtype": " ",
	}.With(constraintInheritance(s.Catalog, r, c))
}

func (s *scan) foreignKeyRow(r *catalog.Relation, fk *catalog.ForeignKey) row {
	return s.constraintRow(r, &fk.Constraint, "f").With(row{
		"conindid": fk.ParentIndex, "confrelid": fk.Parent, "conkey": attnums(fk.Columns), "confkey": attnums(fk.ParentColumns),
		"confupdtype": string(fk.OnUpdate), "confdeltype": string(fk.OnDelete), "confmatchtype": choose(fk.MatchFull, "f", "s"),
		"confdelsetcols": attnums(fk.SetOnDelete),
	})
}

// columnsRead returns the numbers of the table's columns that an expression reads.
func columnsRead(r *catalog.Relation, source *catalog.Source) []int {
	var numbers []int
	for _, use := range source.Uses {
		if use.OID == r.OID && use.Attnum != 0 {
			numbers = append(numbers, use.Attnum)
		}
	}
	return numbers
}
