package executor

import (
	"bytes"
	"cmp"

	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/executor/table"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

func (s *services) IsReplica() bool { return s.session.Settings().Replica }

func (s *services) Fire(f table.Firing) ([]types.Value, error) {
	switch f.Trigger.Function {
	case catalog.SuppressRedundantUpdates:
		return s.suppressRedundantUpdate(f)
	case catalog.UpdateTSVector, catalog.UpdateTSVectorByColumn:
		return s.updateTSVector(f)
	}
	defer s.enterTrigger(f.Role)()
	return s.session.CallTrigger(f)
}

// suppressRedundantUpdate skips an update that would store the same bytes again.
func (s *services) suppressRedundantUpdate(f table.Firing) ([]types.Value, error) {
	if f.Event != catalog.OnUpdate || !f.Trigger.Before || f.Trigger.Instead || !f.Trigger.ForEachRow {
		return nil, pgerr.New(pgerr.TriggerProtocolViolated,
			"%s: must be called before update, for each row", catalog.BuiltinTriggers[f.Trigger.Function])
	}
	for _, i := range f.Table.LiveColumns() {
		t := s.Catalog().Type(f.Table.Columns[i].Type)
		if !bytes.Equal(t.AppendColumn(nil, f.Old[i]), t.AppendColumn(nil, f.New[i])) {
			return f.New, nil
		}
	}
	return nil, nil
}

// enterTrigger counts a level of triggers and sets the calling role, unless that is zero, until the returned function is called.
func (c *Conn) enterTrigger(role catalog.OID) (leave func()) {
	previous := c.actingRole
	c.actingRole = cmp.Or(role, previous)
	c.triggerDepth++
	return func() {
		c.actingRole = previous
		c.triggerDepth--
	}
}

func (c *Conn) triggerDepthNow(*function.Call, []types.Value) (types.Value, error) {
	return types.NewInt(c.triggerDepth), nil
}

// RunDeferred runs the checks and the triggers that wait for the end of the transaction.
func (c *Conn) RunDeferred() error { return c.constraints.RunDeferred(true) }

// constraintTriggers returns those of a name in a schema.
func constraintTriggers(cat *catalog.Path, schema catalog.OID, name string) (found []*catalog.Constraint) {
	for object := range cat.Dependents(schema) {
		if r, ok := object.(*catalog.Relation); ok && r.TriggerNamed(name) != nil && r.TriggerNamed(name).IsConstraint {
			found = append(found, cat.WithPartitionParts(r, &r.TriggerNamed(name).Constraint)...)
		}
	}
	return found
}
