package executor

import (
	"cmp"
	"strings"
	"time"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/sql/executor/explain"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// ExplainColumns returns the shape of an EXPLAIN's result.
func ExplainColumns(n *pg.ExplainStmt) []Column {
	column := Column{Name: "QUERY PLAN", Type: types.Text, Typmod: -1}
	if options, _ := explain.ParseOptions(n.Options); options.JSON { // running it reports bad options
		column.Type = types.JSON
	}
	return []Column{column}
}

func (c *Conn) prepareExplain(n *pg.ExplainStmt, params []*types.Type) (*Statement, error) {
	options, err := explain.ParseOptions(n.Options)
	if err != nil {
		return nil, err
	}
	inner, err := c.Prepare(n.Query, params)
	if err != nil {
		return nil, err
	}
	if inner.utility != nil {
		return nil, pgerr.Unsupported("EXPLAIN of this statement")
	}
	inner.measure = options.Analyze
	s := &Statement{conn: c, Params: inner.Params, Columns: ExplainColumns(n), ReturnsRows: true}
	s.utility = func(values []types.Value, emit func([]types.Value) error) (Tag, error) {
		text, err := c.explain(inner, values, options)
		lines := []string{text}
		if !options.JSON {
			lines = strings.Split(text, "\n")
		}
		for i := 0; i < len(lines) && err == nil; i++ {
			err = emit([]types.Value{types.NewString(lines[i])})
		}
		return Tag{Command: "EXPLAIN"}, err
	}
	return s, nil
}

func (c *Conn) explain(s *Statement, params []types.Value, options explain.Options) (string, error) {
	started := time.Now()
	if err := s.rebind(); err != nil {
		return "", err
	} else if err := cmp.Or(s.planErr, s.denied); err != nil {
		return "", err
	}
	planned, err := s.planFor(params)
	if err != nil {
		return "", err
	}
	report := explain.Report{
		Options: options, Context: c.Context(), DB: c.engine.db, Plan: planned, Params: params, Planning: time.Since(started),
	}
	if options.Analyze {
		started = time.Now()
		if err := s.refusal(); err != nil {
			return "", err
		}
		run, err := c.startPlan(s, planned, params, false)
		if err != nil {
			return "", err
		}
		defer run.Close()
		if _, err := run.Rows(func([]types.Value) error { return nil }); err != nil {
			return "", err
		}
		report.Plan, report.Measures, report.Execution = run.planned, run.program.Measures, time.Since(started)
	}
	return report.Render()
}
