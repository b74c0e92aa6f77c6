package executor

import (
	"slices"
	"strconv"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/bind"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/executor/ddl"
	"github.com/txdb/txdb/sql/executor/table"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/txn"
)

// vacuum runs VACUUM or ANALYZE. Old versions go by themselves, so VACUUM only does that sooner.
func (c *Conn) vacuum(n *pg.VacuumStmt) error {
	if n.IsVacuumcmd && c.session.InTransactionBlock() {
		return pgerr.New(pgerr.ActiveSQLTransaction, "VACUUM cannot run inside a transaction block")
	}
	tables, err := c.tablesToVacuum(n)
	if err != nil {
		return err
	}
	if n.IsVacuumcmd {
		var fileNodes [][]byte
		for _, r := range tables {
			for _, fileNode := range r.FileNodes() {
				fileNodes = append(fileNodes, table.Prefix(fileNode))
			}
		}
		if err := c.client.Vacuum(fileNodes, hasOption(n, "full")); err != nil {
			return err
		}
		for _, r := range tables {
			c.countVacuum(r)
		}
		if !hasOption(n, "analyze") {
			return nil
		}
	}
	for _, r := range tables {
		if err := c.analyze(r); err != nil {
			return err
		}
	}
	return nil
}

// hasOption reports whether a boolean option is given, and is not turned off.
func hasOption(n *pg.VacuumStmt, name string) bool {
	return slices.ContainsFunc(n.Options, func(node *pg.Node) bool {
		option := node.GetDefElem()
		text := option.Arg.GetString_().GetSval()
		if number := option.Arg.GetInteger(); number != nil {
			text = strconv.Itoa(int(number.Ival))
		}
		on, _ := types.ParseBool(text)
		return option.Defname == name && (option.Arg == nil || on)
	})
}

// tablesToVacuum leaves out, with a warning, those that the user may not maintain.
func (c *Conn) tablesToVacuum(n *pg.VacuumStmt) ([]*catalog.Relation, error) {
	var tables []*catalog.Relation
	for _, node := range n.Rels {
		r, err := ddl.Lock(c.services, node.GetVacuumRelation().Relation, txn.AccessShare, txn.Wait, 0)
		if err != nil {
			return nil, err
		}
		if _, err := bind.CopyColumns(r, bind.Strings(node.GetVacuumRelation().VaCols)); pgerr.Is(err, pgerr.UndefinedColumn) {
			return nil, err
		}
		tables = append(tables, r)
		if node.GetVacuumRelation().Relation.Inh {
			tables = append(tables, c.Catalog().Descendants(r.OID)...)
		}
	}
	if len(n.Rels) == 0 {
		tables = slices.Collect(c.Catalog().Relations())
	}
	verb := "analyze"
	if n.IsVacuumcmd {
		verb = "vacuum"
	}
	return slices.DeleteFunc(tables, func(r *catalog.Relation) bool { return r.FileNode == 0 || !c.mayMaintain(r, verb) }), nil
}
