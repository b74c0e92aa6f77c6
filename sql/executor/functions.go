package executor

import (
	"slices"

	"github.com/txdb/txdb/sql/acl"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/executor/table"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/txn"
)

// onConn makes a method of Conn the body of a function.
func onConn(method func(*Conn, *function.Call, []types.Value) (types.Value, error)) function.Eval {
	return func(call *function.Call, args []types.Value) (types.Value, error) {
		c, err := ConnOf(call.Env)
		if err != nil {
			return types.Null, err
		}
		return method(c, call, args)
	}
}

// Register adds the functions that read or change a Conn.
func Register(r *function.Registry) {
	nextIdentity := &function.Func{
		Name: "nextval", Args: []*types.Type{types.Regclass}, Result: types.Int8,
		Volatility: function.Volatile, Eval: onConn((*Conn).nextIdentity),
	}
	r.Declare("nextval(regclass) int8 volatile", function.Func{Eval: onConn((*Conn).nextval), Unchecked: nextIdentity})
	r.Scalar("currval(regclass) int8 volatile", onConn((*Conn).currval))
	r.Scalar("pg_trigger_depth() int4 stable", onConn((*Conn).triggerDepthNow))
	r.Scalar("lastval() int8 volatile", onConn((*Conn).lastval))
	r.Scalar("setval(regclass, int8) int8 volatile; setval(regclass, int8, bool) int8 volatile", onConn((*Conn).setval))
	r.Scalar("current_user() name stable", onConn((*Conn).user))
	r.Scalar("session_user() name stable", onConn((*Conn).sessionUser))
	r.Scalar("current_database() name stable", onConn((*Conn).databaseName))
	r.Scalar("current_schema() name stable", onConn((*Conn).currentSchema))
	r.Scalar("current_schemas(bool) name[] stable", onConn((*Conn).currentSchemas))
	r.Scalar("pg_input_is_valid(text, text) bool stable", onConn((*Conn).inputIsValid))
	r.Scalar("txdb_shard_of(regclass, any) int4 stable", onConn((*Conn).shardOf))
}

func (c *Conn) user(*function.Call, []types.Value) (types.Value, error) {
	return c.roleName(c.CallingRole())
}

func (c *Conn) sessionUser(*function.Call, []types.Value) (types.Value, error) {
	return c.roleName(c.session.Settings().SessionUser)
}

func (c *Conn) roleName(oid catalog.OID) (types.Value, error) {
	if role := c.Catalog().Role(oid); role != nil {
		return types.NewString(role.Name), nil
	}
	return types.Null, pgerr.New(pgerr.UndefinedObject, "invalid role OID: %d", oid)
}

func (c *Conn) databaseName(*function.Call, []types.Value) (types.Value, error) {
	return types.NewString(c.Database()), nil
}

func (c *Conn) currentSchema(*function.Call, []types.Value) (types.Value, error) {
	if cat := c.Catalog(); len(cat.Named) > 0 {
		return types.NewString(cat.Schema(cat.Named[0]).Name), nil
	}
	return types.Null, nil
}

func (c *Conn) currentSchemas(_ *function.Call, args []types.Value) (types.Value, error) {
	if err := c.RequireLeader(); err != nil { // only there does the session have its temporary schema
		return types.Null, err
	}
	cat := c.Catalog()
	var names []types.Value
	for _, oid := range cat.Searched {
		if args[0].Bool() || slices.Contains(cat.Named, oid) {
			names = append(names, types.NewString(cat.Schema(oid).Name))
		}
	}
	return types.ArrayOf(names), nil
}

func (c *Conn) inputIsValid(_ *function.Call, args []types.Value) (types.Value, error) {
	t, typmod, err := c.ParseType(args[1].Str())
	if err != nil {
		return types.Null, err
	}
	v, err := t.Parse(c.session.Style(), args[0].Str())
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

// shardOf finds the shard of the rows whose shard key, or else the first column of whose primary key, has a value.
func (c *Conn) shardOf(call *function.Call, args []types.Value) (types.Value, error) {
	r, err := c.permitted(args[0], catalog.KindTable, txn.AccessShare, acl.OnTable)
	if err != nil {
		return types.Null, err
	}
	if r.Shard != nil {
		return types.NewInt(int64(c.engine.db.ShardOf(txn.Pinned(*r.Shard)))), nil
	}
	key := catalog.IndexKey{Column: r.ShardKey()}
	switch primary := r.PrimaryKey(); {
	case key.Column >= 0:
	case primary != nil && primary.Clustered():
		key = primary.Keys[0]
	default:
		return types.Null, pgerr.New(pgerr.ObjectNotInPrerequisiteState, `table "%s" is not stored by a primary key`, r.Name).
			WithDetail("Its rows are placed by a hidden id.")
	}
	t, style := c.TypeByOID(r.Columns[key.Column].Type), c.session.Style()
	v, err := t.Parse(style, string(call.ArgTypes[1].AppendText(style, nil, args[1])))
	if err != nil {
		return types.Null, err
	}
	collator := c.Catalog().ColumnKeyOrder(r, key).Collator
	return types.NewInt(int64(c.engine.db.ShardOf(table.PlaceOf(r, t, collator, v, new([]byte))))), nil
}
