package executor

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/proto"

	"github.com/txdb/txdb/planner/bind"
	"github.com/txdb/txdb/sql/acl"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/executor/ddl"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/txn"
)

// intoClause returns the INTO of a SELECT, which a set operation has in its first branch.
func intoClause(n *pg.SelectStmt) *pg.IntoClause {
	for n.Larg != nil {
		n = n.Larg
	}
	return n.IntoClause
}

// selectInto rewrites SELECT INTO as CREATE TABLE AS.
func selectInto(node *pg.Node) *pg.CreateTableAsStmt {
	query := proto.Clone(node).(*pg.Node)
	first := query.GetSelectStmt()
	for first.Larg != nil {
		first = first.Larg
	}
	into := first.IntoClause
	first.IntoClause = nil
	return &pg.CreateTableAsStmt{Query: query, Into: into, Objtype: pg.ObjectType_OBJECT_TABLE}
}

// prepareUtility prepares a statement that is not planned.
func (c *Conn) prepareUtility(node *pg.Node, params []*types.Type) (*Statement, error) {
	s := &Statement{conn: c, Params: slices.Clone(params)}
	for i, t := range s.Params {
		if t == nil {
			s.Params[i] = types.Text
		}
	}
	simple := func(command string, f func() error) {
		s.utility = func([]types.Value, func([]types.Value) error) (Tag, error) { return Tag{Command: command}, f() }
	}
	switch n := node.Node.(type) {
	case *pg.Node_ExplainStmt:
		return c.prepareExplain(n.ExplainStmt, params)
	case *pg.Node_SelectStmt:
		return c.prepareCreateTableAs(selectInto(node), params)
	case *pg.Node_CreateTableAsStmt:
		return c.prepareCreateTableAs(n.CreateTableAsStmt, params)
	case *pg.Node_CopyStmt:
		s.utility = func([]types.Value, func([]types.Value) error) (Tag, error) { return c.copy(n.CopyStmt) }
	case *pg.Node_DoStmt:
		simple("DO", func() error { return c.runBlock(n.DoStmt) })
	case *pg.Node_LockStmt:
		simple("LOCK TABLE", func() error { return c.lockTables(n.LockStmt) })
	case *pg.Node_ConstraintsSetStmt:
		simple("SET CONSTRAINTS", func() error { return c.setConstraints(n.ConstraintsSetStmt) })
	case *pg.Node_CheckPointStmt:
		simple("CHECKPOINT", c.checkpoint)
	case *pg.Node_VacuumStmt:
		command := "ANALYZE"
		if n.VacuumStmt.IsVacuumcmd {
			command = "VACUUM"
		}
		simple(command, func() error { return c.vacuum(n.VacuumStmt) })
	default:
		command, run := ddl.Prepare(node)
		if run == nil {
			return nil, pgerr.Unsupported("%s", command)
		}
		simple(command, func() error { return c.define(command, func() error { return run(c.services) }) })
	}
	return s, nil
}

// CommandName returns the keywords that name a statement in messages.
func CommandName(node *pg.Node) string {
	command, _ := ddl.Prepare(node)
	return command
}

// define runs DDL. Like any statement but LOCK and SET, it fixes the transaction's snapshot.
func (c *Conn) define(command string, run func() error) error {
	if c.txn.Options().ReadOnly {
		return errReadOnly(command)
	}
	if err := run(); err != nil {
		return err
	}
	return c.TakeSnapshot()
}

// TakeSnapshot fixes the transaction's snapshot and modes, if no statement has yet.
func (c *Conn) TakeSnapshot() error {
	view, err := c.txn.Statement()
	if err == nil {
		view.Close()
	}
	return err
}

func (c *Conn) prepareCreateTableAs(n *pg.CreateTableAsStmt, params []*types.Type) (*Statement, error) {
	if n.Objtype != pg.ObjectType_OBJECT_TABLE {
		return c.prepareMaterializedView(n), nil
	}
	if n.Query.GetSelectStmt() == nil {
		return nil, pgerr.New(pgerr.WrongObjectType, "prepared statement is not a SELECT")
	}
	s := &Statement{conn: c}
	err := c.Bind(func(ctx bind.Context) error {
		bound, err := bind.Statement(ctx, n.Query, params)
		if err == nil {
			s.Params = bound.Params
		}
		return err
	})
	s.utility = func(values []types.Value, _ func([]types.Value) error) (Tag, error) {
		tag := Tag{Command: "CREATE TABLE AS"}
		err := c.define(tag.Command, func() (err error) {
			tag.Rows, tag.HasRows, err = ddl.CreateTableAs(c.services, n, s.Params, values)
			if tag.HasRows {
				tag.Command = "SELECT"
			}
			return err
		})
		return tag, err
	}
	return s, err
}

func (c *Conn) prepareMaterializedView(n *pg.CreateTableAsStmt) *Statement {
	return &Statement{conn: c, utility: func([]types.Value, func([]types.Value) error) (Tag, error) {
		tag := Tag{Command: "CREATE MATERIALIZED VIEW"}
		err := c.define(tag.Command, func() (err error) {
			tag.Rows, tag.HasRows, err = ddl.CreateMaterializedView(c.services, n)
			return err
		})
		if tag.HasRows {
			tag.Command = "SELECT"
		}
		return tag, err
	}}
}

func (c *Conn) runBlock(n *pg.DoStmt) error {
	body, err := ddl.BlockBody(n)
	if err != nil {
		return err
	}
	if err := c.TakeSnapshot(); err != nil {
		return err
	}
	return c.session.RunBlock(body)
}

func (c *Conn) lockTables(n *pg.LockStmt) error {
	if !c.session.InTransactionBlock() {
		return pgerr.New(pgerr.NoActiveSQLTransaction, "LOCK TABLE can only be used in transaction blocks")
	}
	wait := txn.Wait
	if n.Nowait {
		wait = txn.NoWait
	}
	privileges := acl.Update | acl.Delete | acl.Truncate | acl.Maintain
	if txn.TableMode(n.Mode) <= txn.RowExclusive {
		privileges |= acl.Insert
	}
	if txn.TableMode(n.Mode) == txn.AccessShare {
		privileges |= acl.Select
	}
	for _, name := range n.Relations {
		r, err := ddl.Lock(c.services, name.GetRangeVar(), txn.TableMode(n.Mode), wait, privileges)
		if err != nil {
			return err
		}
		if r.Kind == catalog.KindMaterialized || r.Kind == catalog.KindSequence || r.Kind == catalog.KindComposite {
			return pgerr.New(pgerr.WrongObjectType, `cannot lock relation "%s"`, r.Name).
				WithDetail("This operation is not supported for %ss.", r.Kind.Noun())
		}
	}
	return nil
}

func (c *Conn) setConstraints(n *pg.ConstraintsSetStmt) error {
	if !c.session.InTransactionBlock() {
		c.session.Notice(pgerr.Warning(pgerr.NoActiveSQLTransaction, "SET CONSTRAINTS can only be used in transaction blocks"))
	}
	var oids []catalog.OID
	for _, node := range n.Constraints {
		name := node.GetRangeVar()
		found := c.findConstraints(name)
		if len(found) == 0 {
			return pgerr.New(pgerr.UndefinedObject, `constraint "%s" does not exist`, name.Relname)
		}
		for _, constraint := range found {
			if n.Deferred && !constraint.Deferrable {
				return pgerr.New(pgerr.WrongObjectType, `constraint "%s" is not deferrable`, name.Relname)
			}
			oids = append(oids, constraint.OID)
		}
	}
	c.constraints.Modes = c.constraints.Modes.With(oids, n.Deferred)
	return c.constraints.RunDeferred(false)
}

// findConstraints returns the constraints of that name in the first schema that has any.
func (c *Conn) findConstraints(name *pg.RangeVar) (found []*catalog.Constraint) {
	cat := c.Catalog()
	schemas := cat.Searched
	if name.Schemaname != "" {
		schemas = []catalog.OID{cat.FindSchema(name.Schemaname)}
	}
	for i := 0; i < len(schemas) && found == nil; i++ {
		for r := range cat.TablesWithConstraint(name.Relname) {
			if r.Parent == schemas[i] {
				found = append(found, cat.WithPartitionParts(r, r.Constraint(name.Relname))...)
			}
		}
		if found == nil && schemas[i] != 0 {
			found = constraintTriggers(cat, schemas[i], name.Relname)
		}
	}
	return found
}
