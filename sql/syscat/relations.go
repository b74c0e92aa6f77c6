package syscat

import (
	"cmp"
	"strconv"

	"github.com/txdb/txdb/planner/bind"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/executor"
	"github.com/txdb/txdb/sql/executor/ddl"
	"github.com/txdb/txdb/sql/indexam"
	"github.com/txdb/txdb/sql/types"
)

func registerRelations(reg registrar) {
	reg.tables(table{
		name: "pg_class", oid: pgClass, keyed: "oid relname", rows: eachRelation(addClasses),
		columns: `oid:oid relname:name relnamespace:oid reltype:oid reloftype:oid relowner:oid relam:oid relfilenode:oid
			reltablespace:oid relpages:int4 reltuples:float4=-1 relallvisible:int4 reltoastrelid:oid relhasindex:bool
			relisshared:bool relpersistence:char relkind:char relnatts:int2 relchecks:int2 relhasrules:bool relhastriggers:bool
			relhassubclass:bool relrowsecurity:bool relforcerowsecurity:bool relispopulated:bool=t relreplident:char=n
			relispartition:bool relrewrite:oid relfrozenxid:xid relminmxid:xid relacl:_aclitem reloptions:_text
			relpartbound:pg_node_tree`,
	}, table{
		name: "pg_attribute", oid: 1249, keyed: "attrelid", rows: eachRelation(addAttributes),
		columns: `attrelid:oid attname:name atttypid:oid attlen:int2 attnum:int2 attcacheoff:int4=-1 atttypmod:int4 attndims:int2
			attbyval:bool attalign:char attstorage:char attcompression:char attnotnull:bool atthasdef:bool atthasmissing:bool
			attidentity:char attgenerated:char attisdropped:bool attislocal:bool=t attinhcount:int2 attcollation:oid
			attstattarget:int2=null attacl:_aclitem attoptions:_text attfdwoptions:_text attmissingval:_text`,
	}, table{
		name: "pg_attrdef", oid: pgAttrdef, keyed: "adrelid oid", rows: defaultRows,
		columns: `oid:oid adrelid:oid adnum:int2 adbin:pg_node_tree`,
	}, table{
		name: "pg_index", oid: 2610, keyed: "indexrelid indrelid", rows: eachRelation(addIndexes),
		setters: map[string]func(*executor.Conn, catalog.OID, types.Value) error{"indisready": (*executor.Conn).SetIndexReady},
		columns: `indexrelid:oid indrelid:oid indnatts:int2 indnkeyatts:int2 indisunique:bool indnullsnotdistinct:bool
			indisprimary:bool indisexclusion:bool indimmediate:bool indisclustered:bool indisvalid:bool=t indcheckxmin:bool
			indisready:bool=t indislive:bool=t indisreplident:bool indkey:int2vector indcollation:oidvector indclass:oidvector
			indoption:int2vector indexprs:pg_node_tree indpred:pg_node_tree`,
	}, table{
		name: "pg_sequence", oid: 2224, keyed: "seqrelid", rows: eachRelation(addSequence),
		columns: `seqrelid:oid seqtypid:oid seqstart:int8 seqincrement:int8 seqmax:int8 seqmin:int8 seqcache:int8 seqcycle:bool`,
	}, table{
		name: "pg_rewrite", oid: pgRewrite, keyed: "oid ev_class", rows: eachRelation(addRule),
		columns: `oid:oid rulename:name=_RETURN ev_class:oid ev_type:char=1 ev_enabled:char=O is_instead:bool=t
			ev_qual:pg_node_tree=<> ev_action:pg_node_tree`,
	})
}

func addClasses(s *scan, r *catalog.Relation) {
	persistence := choose(r.Temporary, "t", choose(r.Unlogged, "u", "p"))
	class := row{
		"oid": r.OID, "relname": r.Name, "relnamespace": r.Parent, "relpersistence": persistence, "relkind": string(r.Kind),
		"relnatts": len(r.Columns), "relhasrules": r.Kind == catalog.KindView || r.Query != nil, "reloptions": r.Options,
		"relowner": r.Owner, "relacl": aclItems(s.Catalog, r.ACL),
		"relispopulated": !r.Unpopulated, "relrowsecurity": r.RowSecurity, "relforcerowsecurity": r.ForceRowSecurity,
	}
	if r.Kind != catalog.KindSequence {
		class["reltype"] = r.OID
	}
	if r.Kind == catalog.KindComposite { // its privileges are shown in pg_type
		class["relacl"] = nil
	}
	if r.Kind == catalog.KindTable || r.Kind == catalog.KindMaterialized {
		class.With(row{
			"relam": heapMethod, "relfilenode": r.FileNode, "relhasindex": len(r.Indexes) > 0, "relchecks": len(r.Checks),
			"relreplident": r.ReplicaIdentityKind(),
			"reltuples":    s.estimatedRows(r),
		})
	}
	// PostgreSQL enforces foreign keys by triggers, and psql looks for the keys only where it sees those.
	hasKeys := r.Kind == catalog.KindTable && (len(r.ForeignKeys) > 0 || len(s.Catalog.ReferencesToRows(r)) > 0)
	class["relhastriggers"] = len(r.Triggers) > 0 || hasKeys
	s.add(class.With(s.tableInheritance(r)))
	for _, ix := range r.Indexes {
		s.add(row{
			"oid": ix.OID, "relname": ix.Name, "relnamespace": r.Parent, "relpersistence": persistence, "relkind": "i", "relowner": r.Owner,
			"relnatts": len(ix.Keys) + len(ix.Include), "reloptions": ix.Options, "relam": indexam.MethodNamed(ix.AccessMethod()).OID,
			"relfilenode": choose(ix.Clustered(), r.FileNode, ix.FileNode),
		}.With(s.indexInheritance(r, &ix)))
	}
}

func addAttributes(s *scan, r *catalog.Relation) {
	addColumns(s, r.OID, r.Columns)
	for i := range r.Indexes {
		if ix := &r.Indexes[i]; s.Key == "" || oidOf(s.Value) == ix.OID {
			addColumns(s, ix.OID, s.indexColumns(r, ix))
		}
	}
}

func addColumns(s *scan, relation catalog.OID, columns []catalog.Column) {
	for i, c := range columns {
		attribute := row{
			"attrelid": relation, "attnum": i + 1, "atttypmod": int(c.Typmod), "attacl": when(len(c.ACL) > 0, aclItems(s.Catalog, c.ACL)),
		}
		if c.Dropped {
			s.add(attribute.With(row{
				"attname": "........pg.dropped." + strconv.Itoa(i+1) + "........", "attisdropped": true,
				"attlen": -1, "attalign": "i", "attstorage": "p",
			}))
			continue
		}
		if r := s.Catalog.Relation(relation); r != nil && len(r.Inherits) > 0 {
			attribute.With(row{"attislocal": !c.OnlyInherited, "attinhcount": s.Catalog.ParentsWithColumn(r, c.Name)})
		}
		t := s.Catalog.Type(c.Type)
		s.add(attribute.With(row{
			"attname": c.Name, "atttypid": t.OID, "attlen": int(t.Len), "attndims": choose(isArray(t), 1, 0),
			"attbyval": byValue(t), "attalign": alignment(t), "attcollation": s.collationOf(t, c.Collation),
			"attstorage": cmp.Or(c.Storage, storage(t)), "attcompression": c.Compression,
			"attoptions": c.Options, "attstattarget": unlessNil(c.StatisticsTarget),
			"attnotnull": c.NotNull, "atthasdef": hasDefault(&c), "attidentity": string(c.Identity),
			"attgenerated": choose(c.Generated, "s", ""),
		}))
	}
}

// indexColumns describes an index as a relation: its keys, then its included columns.
func (s *scan) indexColumns(r *catalog.Relation, ix *catalog.Index) []catalog.Column {
	var columns []catalog.Column
	var names []string
	add := func(c catalog.Column) {
		names = append(names, c.Name)
		columns = append(columns, catalog.Column{Type: c.Type, Typmod: c.Typmod, Collation: c.Collation})
	}
	for _, key := range ix.Keys {
		if key.Expr == nil {
			column := r.Columns[key.Column]
			column.Collation = cmp.Or(key.Collation, column.Collation)
			add(column)
			continue
		}
		e, _, err := bind.Stored(s.context(), r, key.Expr, -1)
		if err != nil {
			s.err = err
			return nil
		}
		tree, _ := key.Expr.Expr() // it was just bound
		name := bind.OutputName(tree)
		collation := cmp.Or(key.Collation, catalog.CollationRef(e.Type, e.Collation()))
		add(catalog.Column{Name: choose(name == "?column?", "expr", name), Type: e.Type.OID, Typmod: e.Typmod, Collation: collation})
	}
	for _, position := range ix.Include {
		add(r.Columns[position])
	}
	for i, name := range ddl.DistinctNames(names) {
		columns[i].Name = name
	}
	return columns
}

// hasDefault reports whether pg_attrdef has a row for the column.
func hasDefault(c *catalog.Column) bool { return c.Default != nil && c.Identity == "" && !c.Dropped }

// A default has no OID of its own, so it is numbered from its table's OID and
// its column's position. The low bits hold the position, and the table's OID wraps around in the rest.
const positionBits = 11

func defaultOID(r *catalog.Relation, position int) catalog.OID {
	return r.OID<<positionBits | catalog.OID(position)
}

// tableWithDefault returns the relation that has the default so numbered, or nil.
func tableWithDefault(cat *catalog.Path, oid catalog.OID) *catalog.Relation {
	const period = 1 << (32 - positionBits)
	position := int(oid % (1 << positionBits))
	for table, last := uint64(oid>>positionBits), uint64(cat.LastOID()); table <= last; table += period {
		r := relationOf(cat, catalog.OID(table))
		if r != nil && defaultOID(r, position) == oid && position < len(r.Columns) && hasDefault(&r.Columns[position]) {
			return r
		}
	}
	return nil
}

func defaultRows(s *scan) {
	if s.Key != "oid" {
		eachRelation(addDefaults)(s)
	} else if r := tableWithDefault(s.Catalog, oidOf(s.Value)); r != nil {
		addDefaults(s, r)
	}
}

func addDefaults(s *scan, r *catalog.Relation) {
	for i := range r.Columns {
		if hasDefault(&r.Columns[i]) {
			s.add(row{"oid": defaultOID(r, i), "adrelid": r.OID, "adnum": i + 1, "adbin": nodeTree(defaultTree, r.OID, i)})
		}
	}
}

func addIndexes(s *scan, r *catalog.Relation) {
	for i := range r.Indexes {
		ix := &r.Indexes[i]
		columns := s.indexColumns(r, ix)
		if s.err != nil {
			return
		}
		var keys, options []int
		var collations, classes []catalog.OID
		for k, key := range ix.Keys {
			t := s.Catalog.Type(columns[k].Type)
			keys = append(keys, choose(key.Expr == nil, key.Column+1, 0))
			options = append(options, choose(key.Desc, 1, 0)|choose(key.NullsFirst, 2, 0))
			collations = append(collations, s.collationOf(t, columns[k].Collation))
			classes = append(classes, opclassOID(ix.AccessMethod(), key.Opclass, t))
		}
		s.add(row{
			"indexrelid": ix.OID, "indrelid": r.OID, "indnatts": len(columns), "indnkeyatts": len(ix.Keys),
			"indisunique": ix.Unique, "indnullsnotdistinct": ix.NullsNotDistinct, "indisprimary": ix.Primary,
			"indimmediate": !ix.Deferrable(), "indisexclusion": ix.Exclusion != nil,
			"indisvalid": ix.Valid() && s.Catalog.CoversPartitions(r, ix), "indisready": ix.Ready() && !ix.ShownUnready,
			"indislive": ix.State != catalog.IndexDead, "indisclustered": r.ClusterIndex == ix.OID,
			"indisreplident": r.ReplicaIndex == ix.OID,
			"indkey":         append(keys, attnums(ix.Include)...), "indcollation": collations, "indclass": classes, "indoption": options,
			"indexprs": when(ix.KeyColumns() == nil, nodeTree(keysTree, ix.OID, 0)),
			"indpred":  when(ix.Predicate != nil, nodeTree(predicateTree, ix.OID, 0)),
		})
	}
}

func addSequence(s *scan, r *catalog.Relation) {
	if q := r.Sequence; q != nil {
		s.add(row{
			"seqrelid": r.OID, "seqtypid": q.Type, "seqstart": q.Start, "seqincrement": q.Increment,
			"seqmax": q.Max, "seqmin": q.Min, "seqcache": q.Cache, "seqcycle": q.Cycle,
		})
	}
}

// addRule adds the rule that makes a relation a view. It shares the view's OID.
func addRule(s *scan, r *catalog.Relation) {
	if r.Query != nil {
		s.add(row{"oid": r.OID, "ev_class": r.OID, "ev_action": types.NewString(r.Query.SQL)})
	}
}
