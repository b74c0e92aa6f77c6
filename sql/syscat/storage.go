package syscat

import (
	"fmt"
	"slices"

	"github.com/txdb/txdb/sql/acl"
	"github.com/txdb/txdb/sql/catalog"
	rows "github.com/txdb/txdb/sql/executor/table"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/txn"
)

func registerStorage(reg registrar) {
	reg.set("txdb_versions(regclass) record", "shard:int4 key:text commit_ts:int8 kind:text data:text", versions)
	reg.scalar("pg_relation_size(regclass) int8; pg_table_size(regclass) int8", sizeOf(func(r *catalog.Relation, oid catalog.OID) []uint32 {
		if ix := r.Index(oid); ix != nil {
			return []uint32{ix.FileNode}
		}
		return []uint32{r.FileNode}
	}))
	reg.scalar("pg_indexes_size(regclass) int8", sizeOf(func(r *catalog.Relation, oid catalog.OID) []uint32 {
		return slices.DeleteFunc(r.FileNodes(), func(fileNode uint32) bool { return fileNode == r.FileNode || oid != r.OID })
	}))
	reg.scalar("pg_total_relation_size(regclass) int8", sizeOf(func(r *catalog.Relation, oid catalog.OID) []uint32 {
		if ix := r.Index(oid); ix != nil {
			return []uint32{ix.FileNode}
		}
		return r.FileNodes()
	}))
	reg.scalar("pg_database_size(oid) int8", func(c call) (any, error) { return databaseSize(c, c.oid(0)) })
	reg.scalar("pg_database_size(name) int8", func(c call) (any, error) {
		oid, err := databaseNamed(c.cat, c.args[0].Str())
		if err != nil {
			return nil, err
		}
		return databaseSize(c, oid)
	})
	reg.scalar("pg_tablespace_size(oid) int8", func(c call) (any, error) {
		if c.oid(0) != defaultTablespace {
			return nil, nil
		}
		var fileNodes []uint32
		for database := range c.cat.Dependents(0) {
			if _, ok := database.(*catalog.Database); ok {
				fileNodes = append(fileNodes, fileNodesUnder(c.cat, database.Head().OID)...)
			}
		}
		return storedBytes(c, fileNodes)
	})
	reg.scalar("pg_size_pretty(int8) text", func(c call) (any, error) { return prettySize(c.args[0].Int()), nil })
	reg.scalar("pg_size_pretty(numeric) text", func(c call) (any, error) {
		size, ok := c.args[0].Numeric().Int64()
		if !ok {
			return nil, pgerr.New(pgerr.NumericValueOutOfRange, "bigint out of range")
		}
		return prettySize(size), nil
	})
}

func versions(c call, s *scan) {
	r, err := c.LockTable(c.args[0])
	if err != nil {
		s.err = err
		return
	}
	s.err = c.Versions(r.FileNode, func(v txn.VersionInfo) error {
		_, key := rows.DescribeKey(c.cat.Snapshot, v.Key)
		version := row{"shard": v.Shard, "key": key, "commit_ts": when(v.Version != 0, int64(v.Version)), "kind": v.Kind}
		if v.Value != nil {
			version["data"] = types.RecordType.Text(s.Env.Style(), decodeRow(c.cat, r, v.Value))
		}
		s.add(version)
		return s.err
	})
}

func decodeRow(cat *catalog.Path, r *catalog.Relation, stored []byte) types.Value {
	var record types.Record
	for _, c := range r.Columns {
		var v types.Value
		if len(stored) > 0 {
			v, stored = types.DecodeValue(stored)
		} else if c.Missing != nil {
			v, _ = types.DecodeValue(c.Missing)
		}
		if !c.Dropped {
			record.Fields = append(record.Fields, types.Field{Name: c.Name, Type: cat.Type(c.Type)})
			record.Values = append(record.Values, cat.Type(c.Type).FromColumn(v))
		}
	}
	return types.NewRecord(&record)
}

// sizeOf measures the file nodes that pick chooses, given a table and its own OID or an index's.
func sizeOf(pick func(*catalog.Relation, catalog.OID) []uint32) func(call) (any, error) {
	return func(c call) (any, error) {
		if r := relationOf(c.cat, c.oid(0)); r != nil {
			return storedBytes(c, pick(r, c.oid(0)))
		}
		return nil, nil
	}
}

// storedBytes adds up the keys and values of every version, before compression.
func storedBytes(c call, fileNodes []uint32) (total int64, err error) {
	for _, fileNode := range fileNodes {
		if fileNode != 0 && err == nil {
			err = c.Versions(fileNode, func(v txn.VersionInfo) error {
				total += int64(len(v.Key) + len(v.Value))
				return nil
			})
		}
	}
	return total, err
}

func databaseNamed(cat *catalog.Path, name string) (catalog.OID, error) {
	if oid := cat.Find(catalog.Name{Class: catalog.DatabaseNames, Name: name}); oid != 0 {
		return oid, nil
	}
	return 0, pgerr.New(pgerr.InvalidCatalogName, `database "%s" does not exist`, name)
}

func databaseSize(c call, oid catalog.OID) (any, error) {
	database, ok := c.cat.Object(oid).(*catalog.Database)
	if !ok {
		return nil, nil
	}
	if !c.cat.User.May(acl.Connect, database) && !c.cat.User.Has(catalog.ReadAllStats) {
		return nil, catalog.Denied(database)
	}
	return storedBytes(c, fileNodesUnder(c.cat, oid))
}

// fileNodesUnder returns the file nodes of all tables in a database or schema.
func fileNodesUnder(cat *catalog.Path, oid catalog.OID) (fileNodes []uint32) {
	for object := range cat.Dependents(oid) {
		switch o := object.(type) {
		case *catalog.Schema:
			fileNodes = append(fileNodes, fileNodesUnder(cat, o.OID)...)
		case *catalog.Relation:
			fileNodes = append(fileNodes, o.FileNodes()...)
		}
	}
	return fileNodes
}

// prettySize uses the first unit in which the rounded size is below 10,240.
func prettySize(size int64) string {
	const limit = 10 * 1024
	if -limit < size && size < limit {
		return fmt.Sprintf("%d bytes", size)
	}
	halves, units := size/512, []string{"kB", "MB", "GB", "TB", "PB"}
	for len(units) > 1 && max(halves, -halves) >= 2*limit-1 {
		halves, units = halves/1024, units[1:]
	}
	return fmt.Sprintf("%d %s", (halves+choose[int64](halves < 0, -1, 1))/2, units[0])
}
