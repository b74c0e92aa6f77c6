package executor

import (
	"slices"
	"strings"

	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/executor/table"
	"github.com/txdb/txdb/sql/fulltext"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// updateTSVector is tsvector_update_trigger and tsvector_update_trigger_column. The arguments name the column to fill,
// the configuration or the column that has it, and the columns to read.
func (s *services) updateTSVector(f table.Firing) ([]types.Value, error) {
	t := f.Trigger
	if !t.Before || t.Instead || !t.ForEachRow || f.New == nil {
		return nil, pgerr.New(pgerr.TriggerProtocolViolated,
			"%s: must be called before insert or update, for each row", catalog.BuiltinTriggers[t.Function])
	}
	if len(t.Args) < 3 {
		return nil, pgerr.New(pgerr.TriggerProtocolViolated,
			"%s: arguments must be tsvector_field, ts_config, text_field1, ...", catalog.BuiltinTriggers[t.Function])
	}
	target, err := s.triggerColumn(f.Table, t.Args[0], types.TSVector)
	if err != nil {
		return nil, err
	}
	config, err := s.triggerConfig(f)
	if err != nil {
		return nil, err
	}
	analyzer := fulltext.Analyzer{Config: config, Interrupted: s.session.Interrupted, Notice: s.session.Notice}
	builder := fulltext.VectorBuilder{Analyzer: analyzer}
	isStale := f.Event == catalog.OnInsert
	for _, name := range t.Args[2:] {
		source, err := s.triggerColumn(f.Table, name, types.Text, types.Varchar)
		if err == nil && !f.New[source].IsNull() {
			_, err = builder.Add(f.New[source].Str())
		}
		if err != nil {
			return nil, err
		}
		isStale = isStale || f.Assigns(source) || types.Text.CompareNullsLast(f.Old[source], f.New[source]) != 0
	}
	if !isStale {
		return f.New, nil
	}
	v, err := builder.Vector()
	row := slices.Clone(f.New)
	row[target] = types.NewTSVector(v)
	return row, err
}

// triggerColumn finds a column that must have one of some types.
func (s *services) triggerColumn(r *catalog.Relation, name string, allowed ...*types.Type) (int, error) {
	for _, i := range r.LiveColumns() {
		if r.Columns[i].Name != name {
			continue
		}
		if !slices.Contains(allowed, s.Catalog().Type(r.Columns[i].Type).Underlying()) {
			return 0, pgerr.New(pgerr.DatatypeMismatch, `column "%s" is not of %s type`, name, allowed[0])
		}
		return i, nil
	}
	return 0, pgerr.New(pgerr.UndefinedColumn, `column "%s" does not exist`, name)
}

func (s *services) triggerConfig(f table.Firing) (*fulltext.Config, error) {
	name := f.Trigger.Args[1]
	if f.Trigger.Function == catalog.UpdateTSVectorByColumn {
		i, err := s.triggerColumn(f.Table, name, types.Regconfig)
		if err != nil {
			return nil, err
		}
		if f.New[i].IsNull() {
			return nil, pgerr.New(pgerr.NullValueNotAllowed, `configuration column "%s" must not be null`, name)
		}
		return s.Catalog().SearchConfig(uint32(f.New[i].Int()))
	}
	if !strings.Contains(name, ".") { // the search path must not decide what is stored
		return nil, pgerr.New(pgerr.InvalidParameterValue, `text search configuration name "%s" must be schema-qualified`, name)
	}
	oid, err := s.Names().ObjectOID(types.Regconfig, name)
	if err != nil {
		return nil, err
	}
	return s.Catalog().SearchConfig(oid)
}
