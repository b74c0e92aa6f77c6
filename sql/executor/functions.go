package executor

import (
	"slices"

	"github.com/txdb/txdb/sql/acl"
	"github.com/txdb/txdb/sql/builtins"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/executor/sequence"
	"github.com/txdb/txdb/sql/executor/table"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/txn"
)

type function func(c *Conn, call *builtins.Call, args []types.Value) (types.Value, error)

func register(name string, volatility builtins.Volatility, f function, result *types.Type, args ...*types.Type) {
	builtins.Register(describe(name, volatility, f, result, args...))
}

func describe(name string, volatility builtins.Volatility, f function, result *types.Type, args ...*types.Type) *builtins.Func {
	return &builtins.Func{
		Name: name, Args: args, Result: result, Volatility: volatility,
		Eval: func(call *builtins.Call, values []types.Value) (types.Value, error) {
			return f(ConnOf(call.Env), call, values)
		},
	}
}

func init() {
	nextval := describe("nextval", builtins.Volatile, (*Conn).nextval, types.Int8, types.Regclass)
	nextval.Unchecked = describe("nextval", builtins.Volatile, (*Conn).nextIdentity, types.Int8, types.Regclass)
	builtins.Register(nextval)
	register("currval", builtins.Volatile, (*Conn).currval, types.Int8, types.Regclass)
	register("lastval", builtins.Volatile, (*Conn).lastval, types.Int8)
	register("setval", builtins.Volatile, (*Conn).setval, types.Int8, types.Regclass, types.Int8)
	register("setval", builtins.Volatile, (*Conn).setval, types.Int8, types.Regclass, types.Int8, types.Bool)
	register("current_user", builtins.Stable, (*Conn).user, types.Name)
	register("session_user", builtins.Stable, (*Conn).sessionUser, types.Name)
	register("current_database", builtins.Stable, (*Conn).databaseName, types.Name)
	register("current_schema", builtins.Stable, (*Conn).currentSchema, types.Name)
	register("current_schemas", builtins.Stable, (*Conn).currentSchemas, types.Name.Array, types.Bool)
	register("pg_input_is_valid", builtins.Stable, (*Conn).inputIsValid, types.Bool, types.Text, types.Text)
	register("txdb_shard_of", builtins.Stable, (*Conn).shardOf, types.Int4, types.Regclass, types.Any)
}

func (c *Conn) user(*builtins.Call, []types.Value) (types.Value, error) {
	return c.roleName(c.host.Settings().User)
}

func (c *Conn) sessionUser(*builtins.Call, []types.Value) (types.Value, error) {
	return c.roleName(c.host.Settings().SessionUser)
}

func (c *Conn) roleName(oid catalog.OID) (types.Value, error) {
	if role := c.Catalog().Role(oid); role != nil {
		return types.NewString(role.Name), nil
	}
	return types.Null, pgerr.New(pgerr.UndefinedObject, "invalid role OID: %d", oid)
}

func (c *Conn) databaseName(*builtins.Call, []types.Value) (types.Value, error) {
	return types.NewString(c.Database()), nil
}

func (c *Conn) currentSchema(*builtins.Call, []types.Value) (types.Value, error) {
	if cat := c.Catalog(); len(cat.Named) > 0 {
		return types.NewString(cat.Schema(cat.Named[0]).Name), nil
	}
	return types.Null, nil
}

func (c *Conn) currentSchemas(_ *builtins.Call, args []types.Value) (types.Value, error) {
	cat := c.Catalog()
	var names []types.Value
	for _, oid := range cat.Searched {
		if args[0].Bool() || slices.Contains(cat.Named, oid) {
			names = append(names, types.NewString(cat.Schema(oid).Name))
		}
	}
	return types.ArrayOf(names), nil
}

func (c *Conn) inputIsValid(_ *builtins.Call, args []types.Value) (types.Value, error) {
	t, typmod, err := c.ParseType(args[1].Str())
	if err != nil {
		return types.Null, err
	}
	v, err := t.Parse(c.host.Style(), args[0].Str())
	if err == nil && typmod >= 0 {
		_, err = t.ApplyTypmod(v, typmod, false)
	}
	return types.NewBool(err == nil), nil
}

// relationOfKind locks the relation that a regclass names.
func (c *Conn) relationOfKind(v types.Value, kind catalog.Kind, mode txn.TableMode) (*catalog.Relation, error) {
	oid := catalog.OID(v.Int())
	if r := c.Catalog().Relation(oid); r != nil && r.Kind == kind {
		if err := c.txn.LockTable(oid, mode, txn.Wait); err != nil {
			return nil, err
		}
	}
	switch r := c.Catalog().Relation(oid); {
	case r == nil || !c.Catalog().Holds(r):
		return nil, pgerr.New(pgerr.UndefinedTable, "could not open relation with OID %d", oid)
	case r.Kind != kind || r.System != nil:
		return nil, pgerr.New(pgerr.WrongObjectType, `"%s" is not a %s`, r.Name, kind.Noun())
	default:
		return r, nil
	}
}

// sequenceToChange opens a sequence for the named function.
func (c *Conn) sequenceToChange(v types.Value, function string) (*catalog.Relation, error) {
	r, err := c.relationOfKind(v, catalog.KindSequence, txn.RowExclusive)
	if err == nil && c.txn.Options().ReadOnly && !r.Temporary {
		return nil, readOnly(function + "()")
	}
	return r, err
}

func (c *Conn) nextval(_ *builtins.Call, args []types.Value) (types.Value, error) {
	if err := c.require(args[0], catalog.KindSequence, acl.Usage|acl.Update); err != nil {
		return types.Null, err
	}
	return c.NextValue(args[0])
}

func (c *Conn) nextIdentity(_ *builtins.Call, args []types.Value) (types.Value, error) {
	return c.NextValue(args[0])
}

// AdvanceSequence makes an ascending sequence give only values above past.
func (c *Conn) AdvanceSequence(regclass types.Value, past int64) error {
	r, err := c.sequenceToChange(regclass, "setval")
	if err != nil {
		return err
	}
	return c.engine.sequences.Advance(r.Sequence, past)
}

// NextValue is nextval without its check of privileges.
func (c *Conn) NextValue(regclass types.Value) (types.Value, error) {
	r, err := c.sequenceToChange(regclass, "nextval")
	if err != nil {
		return types.Null, err
	}
	next, err := c.engine.sequences.Next(r)
	if err == nil {
		c.current[r.OID], c.last = next, r.OID
	}
	return types.NewInt(next), err
}

func (c *Conn) currval(_ *builtins.Call, args []types.Value) (types.Value, error) {
	r, err := c.permitted(args[0], catalog.KindSequence, txn.RowExclusive, acl.Usage|acl.Select)
	if err != nil {
		return types.Null, err
	}
	if value, ok := c.current[r.OID]; ok {
		return types.NewInt(value), nil
	}
	return types.Null, pgerr.New(pgerr.ObjectNotInPrerequisiteState, `currval of sequence "%s" is not yet defined in this session`, r.Name)
}

func (c *Conn) lastval(*builtins.Call, []types.Value) (types.Value, error) {
	if c.Catalog().Relation(c.last) == nil {
		return types.Null, pgerr.New(pgerr.ObjectNotInPrerequisiteState, "lastval is not yet defined in this session")
	}
	return types.NewInt(c.current[c.last]), c.require(types.NewInt(int64(c.last)), catalog.KindSequence, acl.Usage|acl.Select)
}

func (c *Conn) setval(_ *builtins.Call, args []types.Value) (types.Value, error) {
	if err := c.require(args[0], catalog.KindSequence, acl.Update); err != nil {
		return types.Null, err
	}
	r, err := c.sequenceToChange(args[0], "setval")
	if err != nil {
		return types.Null, err
	}
	s, state := r.Sequence, sequence.State{Last: args[1].Int(), Called: len(args) < 3 || args[2].Bool()}
	if state.Last < s.Min || state.Last > s.Max {
		return types.Null, pgerr.New(pgerr.NumericValueOutOfRange, `setval: value %d is out of bounds for sequence "%s" (%d..%d)`, state.Last, r.Name, s.Min, s.Max)
	}
	if state.Called {
		c.current[r.OID] = state.Last
	}
	return args[1], c.engine.sequences.Set(s, state)
}

// SequenceState returns a sequence's position.
func (c *Conn) SequenceState(r *catalog.Relation) (sequence.State, error) {
	return c.engine.sequences.Get(r.Sequence)
}

// shardOf finds the shard of the rows whose primary key starts with a value.
func (c *Conn) shardOf(call *builtins.Call, args []types.Value) (types.Value, error) {
	r, err := c.permitted(args[0], catalog.KindTable, txn.AccessShare, acl.OnTable)
	if err != nil {
		return types.Null, err
	}
	if r.Shard != nil {
		return types.NewInt(int64(c.engine.db.ShardOf(txn.Pinned(*r.Shard)))), nil
	}
	key := r.PrimaryKey()
	if key == nil || !key.Clustered() {
		return types.Null, pgerr.New(pgerr.ObjectNotInPrerequisiteState, `table "%s" is not stored by a primary key`, r.Name).
			WithDetail("Its rows are placed by a hidden id.")
	}
	t, style := c.TypeByOID(r.Columns[key.Keys[0].Column].Type), c.host.Style()
	v, err := t.Parse(style, string(call.ArgTypes[1].AppendText(style, nil, args[1])))
	if err != nil {
		return types.Null, err
	}
	return types.NewInt(int64(c.engine.db.ShardOf(table.PlaceOf(r, t, v, new([]byte))))), nil
}
