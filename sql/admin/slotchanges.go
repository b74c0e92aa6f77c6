package admin

// This file has pg_logical_slot_get_changes and its relatives.

import (
	"math"
	"slices"

	"github.com/txdb/txdb/sql/executor"

	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/logical"
	"github.com/txdb/txdb/sql/parser"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/txn"
)

// slotRead is one of the functions that return a slot's changes.
type slotRead struct{ consumes, isBinary bool }

func (r slotRead) register(reg registrar, name string) {
	columns := "lsn:pg_lsn xid:xid data:text"
	if r.isBinary {
		columns = "lsn:pg_lsn xid:xid data:bytea"
	}
	const params = "(slot_name name, upto_lsn pg_lsn, upto_nchanges int4"
	reg.set(name+params+") record nullable;"+name+params+", options text...) record nullable", r.run, reg.columns(columns).Fields...)
}

func (r slotRead) run(c caller, args []types.Value, emit function.Emit) error {
	check := c.requireReplication
	if r.consumes {
		check = c.beforeSlotChange
	}
	if err := check(); err != nil {
		return err
	}
	request, err := r.request(c, args)
	if err != nil {
		return err
	}
	// As in PostgreSQL, the slot has moved and is free before the query sees a row, however many it takes.
	rows := c.Executor().NewRowBuffer()
	defer rows.Close()
	request.Emit = func(m logical.Message) error {
		data := string(m.Data)
		if !r.isBinary {
			if err := parser.CheckText(data); err != nil { // a message may hold any bytes
				return err
			}
		}
		return rows.Append([]types.Value{lsnValue(m.LSN), types.NewInt(int64(m.XID)), types.NewString(data)})
	}
	if err := r.decode(c, request, args, rows); err != nil {
		return err
	}
	return rows.EachRow(emit)
}

// decode reads the slot, until the rows that it emits reach the limits in args.
func (r slotRead) decode(c caller, request logical.Request, args []types.Value, rows *executor.RowBuffer) error {
	decoder, err := c.Slots().Decode(request)
	if err != nil {
		return err
	}
	defer decoder.Close()
	before, enough := r.limits(decoder.End(), args)
	for found := true; found && rows.Len() < enough; {
		found, err = decoder.Next(before)
	}
	if err != nil || !r.consumes {
		return err
	}
	return decoder.Consume()
}

func (r slotRead) request(c caller, args []types.Value) (logical.Request, error) {
	if args[0].IsNull() {
		return logical.Request{}, pgerr.New(pgerr.NullValueNotAllowed, "slot name must not be null")
	}
	request := c.DecodingRequest()
	request.Slot = args[0].Str()
	request.TextOnly = !r.isBinary
	options := args[3:]
	if slices.ContainsFunc(options, types.Value.IsNull) {
		return request, pgerr.New(pgerr.FeatureNotSupported, "array must not contain nulls")
	}
	if len(options)%2 != 0 {
		return request, pgerr.New(pgerr.FeatureNotSupported, "array must have even number of elements")
	}
	for pair := range slices.Chunk(options, 2) {
		request.Options = append(request.Options, logical.Option{Name: pair[0].Str(), Value: pair[1].Str(), HasValue: true})
	}
	return request, nil
}

// limits returns the position to stop at, and the number of rows after which no further transaction begins.
func (slotRead) limits(end txn.Timestamp, args []types.Value) (before txn.Timestamp, rows int64) {
	before, rows = end, math.MaxInt64
	if lsn := args[1]; !lsn.IsNull() && lsn.LSN() != 0 {
		before = min(end, txn.Timestamp(lsn.LSN()))
	}
	if count := args[2]; !count.IsNull() && count.Int() != 0 {
		rows = max(1, count.Int())
	}
	return before, rows
}
