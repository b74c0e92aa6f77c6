package routine

import (
	"cmp"
	"slices"

	"github.com/txdb/txdb/planner/bind"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/locale"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/plpgsql"
	"github.com/txdb/txdb/sql/types"
)

// instance is a routine for one list of argument types or for one trigger.
type instance struct {
	*compiled
	inputs
	// tableRow is the type of NEW and OLD, and liveColumns has the position of each of their fields in the table.
	tableRow    *types.Type
	liveColumns []int
	// variables holds the type of each by its slot.
	variables []declared
	result    *types.Type
	// outputs holds the slots of the output parameters, and outputRow describes them if they make a record.
	outputs   []int
	outputRow []types.Field
	// queries holds what has been prepared, by plpgsql.Query.Index.
	queries []*query
}

// inputs is what a call site tells of its arguments.
type inputs struct {
	argTypes []*types.Type
	// collation is nil for the default one. Each variable has it, unless its declaration gives another.
	collation *locale.Collation
	// These are set for a call as a trigger.
	table   *catalog.Relation
	trigger *catalog.Trigger
}

// declared is the type of a variable or of a field.
type declared struct {
	*types.Type
	typmod int32
	// collation is set if COLLATE or %TYPE gave one.
	collation *locale.Collation
}

func plainType(t *types.Type) declared { return declared{Type: t, typmod: -1} }

func fieldType(f types.Field) declared {
	return declared{Type: f.Type, typmod: f.Modifier(), collation: f.Collation}
}

func sameType(a, b *types.Type) bool { return a.OID == b.OID }

func fieldIndex(fields []types.Field, name string) int {
	return slices.IndexFunc(fields, func(f types.Field) bool { return f.Name == name })
}

// instanceOf returns the instance for a call, and makes it if the routine has none that suits the catalog.
func (r *Runner) instanceOf(c *compiled, in inputs) (*instance, error) {
	if snapshot := r.conn.Catalog().Snapshot; c.snapshot != snapshot || len(c.instances) > maxInstances {
		c.snapshot = snapshot
		c.instances = nil
	}
	for _, inst := range c.instances {
		if inst.trigger == in.trigger && slices.EqualFunc(inst.argTypes, in.argTypes, sameType) && inst.collation.Same(in.collation) {
			return inst, nil
		}
	}
	inst := &instance{compiled: c, inputs: in, queries: make([]*query, c.program.Queries)}
	if in.table != nil {
		inst.tableRow = r.conn.Catalog().RowType(in.table)
		inst.liveColumns = in.table.LiveColumns()
	}
	if err := inst.resolveTypes(r.conn.Context()); err != nil {
		return nil, err
	}
	c.instances = append(c.instances, inst)
	return inst, nil
}

func (inst *instance) resolveTypes(ctx bind.Context) (err error) {
	defer pgerr.Catch(&err)
	typeOf := func(oid catalog.OID) *types.Type {
		t := ctx.Catalog.Type(oid)
		if t == nil {
			pgerr.Raise(pgerr.New(pgerr.UndefinedObject, "type %d was concurrently dropped", oid))
		}
		return t
	}
	var params []*types.Type
	for _, p := range inst.routine.Arguments() {
		params = append(params, typeOf(p.Type))
	}
	actual, _ := ctx.Catalog.Registry.Instantiate(params, inst.argTypes)
	inst.result = pgerr.Must(actual(typeOf(inst.routine.Result)))
	for slot, p := range inst.routine.Params {
		inst.variables = append(inst.variables, plainType(pgerr.Must(actual(typeOf(p.Type)))))
		if p.Mode.IsOutput() {
			inst.outputs = append(inst.outputs, slot)
		}
	}
	if inst.result == types.RecordType {
		inst.outputRow = ctx.Catalog.OutputColumns(inst.routine)
		for i := range inst.outputRow {
			inst.outputRow[i].Type = inst.variables[inst.outputs[i]].Type
		}
	}
	if inst.result == types.Trigger {
		inst.result = types.RecordType
	}
	for _, v := range inst.program.Variables[len(inst.variables):] {
		inst.variables = append(inst.variables, inst.resolve(ctx, v))
	}
	return nil
}

// resolve returns the type of a declared variable.
func (inst *instance) resolve(ctx bind.Context, v *plpgsql.Variable) declared {
	if v == inst.program.Result {
		return plainType(inst.result)
	}
	if rows := inst.program.TriggerVariables; rows != nil && (v == rows[0] || v == rows[1]) {
		return plainType(cmp.Or(inst.tableRow, types.RecordType))
	}
	t, err := inst.resolveElement(ctx, v.Type)
	switch {
	case err != nil:
		pgerr.Raise(withoutPosition(err))
	case t.Type == types.RecordType.Array || t.Type == types.Unknown || t.Category == types.CategoryPseudo && t.Type != types.RecordType:
		pgerr.Raise(pgerr.New(pgerr.FeatureNotSupported, `variable "%s" has pseudo-type %s`, v.Name, t.Type))
	case v.Type.Array && t.Type == types.RecordType:
		pgerr.Raise(pgerr.New(pgerr.FeatureNotSupported, `variable "%s" has pseudo-type record[]`, v.Name))
	case v.Type.Array && t.Elem == nil:
		t.Type = function.ArrayOf(t.Type)
	}
	t.collation = cmp.Or(pgerr.Must(bind.Collation(ctx, t.Type, v.Collation)), t.collation)
	return t
}

// resolveElement is resolve without the [] that may follow %TYPE.
func (inst *instance) resolveElement(ctx bind.Context, ref *plpgsql.TypeRef) (declared, error) {
	if ref.Like != nil {
		like := inst.variables[ref.Like.Slot]
		if ref.Field == "" {
			return like, nil
		}
		if i := fieldIndex(like.Underlying().Fields, ref.Field); i >= 0 {
			return fieldType(like.Underlying().Fields[i]), nil
		}
		if inst.table == nil && slices.Contains(inst.program.TriggerVariables, ref.Like) { // the body is only being checked
			return plainType(types.Text), nil
		}
	}
	if ref.RowType {
		t, err := bind.RowType(ctx, ref.Name)
		return plainType(t), err
	}
	info, err := bind.DeclaredType(ctx, ref.Name)
	return declared{info.Type, info.Typmod, info.Collation}, err
}

// signatureOf describes a routine to the parser.
func signatureOf(r *catalog.Routine) plpgsql.Signature {
	s := plpgsql.Signature{
		Name: r.Name, ReturnsSet: r.ReturnsSet, HasOutputs: len(r.Outputs()) > 0, NoValueCode: pgerr.DatatypeMismatch,
		Polymorphic: function.IsPolymorphic(types.ByOID(r.Result)), IsTrigger: r.Result == types.Trigger.OID,
	}
	for _, p := range r.Params {
		s.Params = append(s.Params, p.Name)
	}
	switch {
	case r.ReturnsSet:
		s.NoValue = "in function returning set"
	case r.IsProcedure:
		s.NoValue = "in a procedure"
		s.NoValueCode = pgerr.SyntaxError
	case s.HasOutputs:
		s.NoValue = "in function with OUT parameters"
	case r.Result == types.Void.OID:
		s.NoValue = "in function returning void"
	}
	return s
}
