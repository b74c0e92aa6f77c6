package executor

import (
	"github.com/txdb/txdb/sql/acl"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/executor/sequence"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/txn"
)

// sequenceToChange opens a sequence for the named function.
func (c *Conn) sequenceToChange(v types.Value, caller string) (*catalog.Relation, error) {
	r, err := c.relationOfKind(v, catalog.KindSequence, txn.RowExclusive)
	if err == nil && c.txn.Options().ReadOnly && !r.Temporary {
		return nil, errReadOnly(caller + "()")
	}
	return r, err
}

func (c *Conn) nextval(_ *function.Call, args []types.Value) (types.Value, error) {
	if err := c.require(args[0], catalog.KindSequence, acl.Usage|acl.Update); err != nil {
		return types.Null, err
	}
	return c.NextValue(args[0])
}

func (c *Conn) nextIdentity(_ *function.Call, args []types.Value) (types.Value, error) {
	return c.NextValue(args[0])
}

// AdvanceSequence makes an ascending sequence give only values above floor.
func (c *Conn) AdvanceSequence(regclass types.Value, floor int64) error {
	r, err := c.sequenceToChange(regclass, "setval")
	if err != nil {
		return err
	}
	return c.engine.sequences.Advance(r.Sequence, floor)
}

// NextValue is nextval without its check of privileges.
func (c *Conn) NextValue(regclass types.Value) (types.Value, error) {
	r, err := c.sequenceToChange(regclass, "nextval")
	if err != nil {
		return types.Null, err
	}
	next, err := c.engine.sequences.Next(r)
	if err == nil {
		c.currvals[r.OID] = next
		c.lastSequence = r.OID
	}
	return types.NewInt(next), err
}

func (c *Conn) currval(_ *function.Call, args []types.Value) (types.Value, error) {
	r, err := c.permitted(args[0], catalog.KindSequence, txn.RowExclusive, acl.Usage|acl.Select)
	if err != nil {
		return types.Null, err
	}
	if value, ok := c.currvals[r.OID]; ok {
		return types.NewInt(value), nil
	}
	return types.Null, pgerr.New(pgerr.ObjectNotInPrerequisiteState, `currval of sequence "%s" is not yet defined in this session`, r.Name)
}

func (c *Conn) lastval(*function.Call, []types.Value) (types.Value, error) {
	if err := c.RequireLeader(); err != nil {
		return types.Null, err
	}
	if c.Catalog().Relation(c.lastSequence) == nil {
		return types.Null, pgerr.New(pgerr.ObjectNotInPrerequisiteState, "lastval is not yet defined in this session")
	}
	err := c.require(types.NewInt(int64(c.lastSequence)), catalog.KindSequence, acl.Usage|acl.Select)
	return types.NewInt(c.currvals[c.lastSequence]), err
}

func (c *Conn) setval(_ *function.Call, args []types.Value) (types.Value, error) {
	if err := c.require(args[0], catalog.KindSequence, acl.Update); err != nil {
		return types.Null, err
	}
	r, err := c.sequenceToChange(args[0], "setval")
	if err != nil {
		return types.Null, err
	}
	s := r.Sequence
	state := sequence.State{Last: args[1].Int(), Called: len(args) < 3 || args[2].Bool()}
	if state.Last < s.Min || state.Last > s.Max {
		return types.Null, pgerr.New(pgerr.NumericValueOutOfRange, `setval: value %d is out of bounds for sequence "%s" (%d..%d)`,
			state.Last, r.Name, s.Min, s.Max)
	}
	if err := c.session.BeforeChange(); err != nil {
		return types.Null, err
	}
	if state.Called {
		c.currvals[r.OID] = state.Last
	}
	return args[1], c.engine.sequences.Set(s, state)
}

// SequenceState returns a sequence's position.
func (c *Conn) SequenceState(r *catalog.Relation) (sequence.State, error) {
	return c.engine.sequences.Get(r.Sequence)
}

// SequenceValues returns each sequence's currval, which the caller must not
// change, and the sequence that lastval reads.
func (c *Conn) SequenceValues() (current map[catalog.OID]int64, last catalog.OID) {
	return c.currvals, c.lastSequence
}

// RestoreSequenceValues takes over what SequenceValues gave on another Conn. The map must not be nil.
func (c *Conn) RestoreSequenceValues(current map[catalog.OID]int64, last catalog.OID) {
	c.currvals = current
	c.lastSequence = last
}
