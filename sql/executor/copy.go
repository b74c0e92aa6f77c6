package executor

import (
	"bytes"
	"errors"
	"io"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/proto"

	"github.com/txdb/txdb/internal/quota"
	"github.com/txdb/txdb/planner/bind"
	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/copyfmt"
	"github.com/txdb/txdb/sql/executor/ddl"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/txn"
)

func (c *Conn) copy(n *pg.CopyStmt) (Tag, error) {
	if n.Filename != "" || n.IsProgram {
		return Tag{}, pgerr.Unsupported("COPY with a file or a program on the server").
			WithHint(`Use STDIN or STDOUT, as psql's \copy does.`)
	}
	s, err := c.prepareCopy(n)
	if err != nil {
		return Tag{}, err
	}
	run, err := c.startInternal(s, nil, false)
	if err != nil {
		return Tag{}, err
	}
	defer run.Close()
	names, columns := make([]string, len(s.Columns)), make([]copyfmt.Column, len(s.Columns))
	for i, column := range s.Columns {
		names[i] = column.Name
		columns[i] = copyfmt.Column{Name: column.Name, Type: column.Type, Typmod: column.Typmod}
	}
	options, err := copyfmt.ParseOptions(n.Options, n.IsFrom, names)
	if err != nil {
		return Tag{}, err
	}
	if n.IsFrom {
		return c.copyFrom(run, options, n.Relation, columns)
	}
	out, err := c.session.CopyOut(options.Binary, len(columns))
	if err != nil {
		return Tag{}, err
	}
	writer := copyfmt.NewWriter(out, options, columns, c.session.Style())
	memory := function.Call{Env: c.session}
	tag, err := run.Rows(func(row []types.Value) error {
		if err := memory.ReserveRow(row, quota.Copies); err != nil {
			return err
		}
		return writer.Write(row)
	})
	if err == nil {
		err = errors.Join(writer.Close(), out.Close())
	}
	return Tag{"COPY", tag.Rows, true}, err
}

// prepareCopy returns a statement whose Columns are those of the data.
func (c *Conn) prepareCopy(n *pg.CopyStmt) (*Statement, error) {
	if n.IsFrom {
		s := &Statement{conn: c, bind: func(ctx bind.Context) (*plan.Statement, error) {
			defaults := slices.ContainsFunc(n.Options, func(o *pg.Node) bool { return o.GetDefElem().Defname == "default" })
			return bind.Load(ctx, n.Relation, bind.Strings(n.Attlist), n.WhereClause, defaults)
		}}
		return s, s.rebind()
	}
	query := n.Query
	if query == nil {
		only := proto.CloneOf(n.Relation)
		only.Inh = false
		r, err := ddl.Lock(c.services, only, txn.AccessShare, txn.Wait, 0)
		if err != nil {
			return nil, err
		}
		if r.Unpopulated {
			return nil, pgerr.New(pgerr.FeatureNotSupported, `cannot copy from unpopulated materialized view "%s"`, r.Name).
				WithHint("Use the REFRESH MATERIALIZED VIEW command.")
		}
		if r.Kind != catalog.KindTable && r.Kind != catalog.KindMaterialized {
			return nil, pgerr.New(pgerr.WrongObjectType, `cannot copy from %s "%s"`, r.Kind.Noun(), r.Name).
				WithHint("Try the COPY (SELECT ...) TO variant.")
		}
		if r.IsPartitioned() {
			return nil, pgerr.New(pgerr.WrongObjectType, `cannot copy from partitioned table "%s"`, r.Name).
				WithHint("Try the COPY (SELECT ...) TO variant.")
		}
		positions, err := bind.CopyColumns(r, bind.Strings(n.Attlist))
		if err != nil {
			return nil, err
		}
		all := &pg.SelectStmt{FromClause: []*pg.Node{{Node: &pg.Node_RangeVar{RangeVar: only}}}}
		for _, name := range r.ColumnNames(positions) {
			column := pg.MakeColumnRefNode([]*pg.Node{pg.MakeStrNode(name)}, -1)
			all.TargetList = append(all.TargetList, pg.MakeResTargetNodeWithVal(column, -1))
		}
		query = &pg.Node{Node: &pg.Node_SelectStmt{SelectStmt: all}}
	}
	s, err := c.Prepare(query, nil)
	switch {
	case err != nil:
		return nil, err
	case len(s.Params) > 0:
		return nil, pgerr.New(pgerr.UndefinedParameter, "there is no parameter $1")
	case s.utility != nil:
		return nil, pgerr.New(pgerr.FeatureNotSupported, "COPY (SELECT INTO) is not supported")
	case !s.ReturnsRows:
		return nil, pgerr.New(pgerr.FeatureNotSupported, "COPY query must have a RETURNING clause")
	}
	return s, nil
}

// meteredInput claims memory for the row of COPY that is being read.
type meteredInput struct {
	io.Reader
	memory *quota.Account
	row    int64
	claim  quota.Scratch
}

func (m *meteredInput) Read(p []byte) (int, error) {
	n, err := m.Reader.Read(p)
	// The reader and the table each make their copies, and any comma may start an element.
	m.row += 2*quota.Copies*int64(n) + quota.NodeBytes*int64(bytes.Count(p[:n], []byte{','}))
	if m.row > largeCopyRow {
		if err := m.claim.Resize(m.memory, m.row); err != nil {
			return 0, err
		}
	}
	return n, err
}

// largeCopyRow is above what one read of many small rows is estimated at.
const largeCopyRow = 8 << 20

func (c *Conn) copyFrom(run *Run, options copyfmt.Options, table *pg.RangeVar, columns []copyfmt.Column) (Tag, error) {
	cat := c.Catalog()
	r := cat.Relation(cat.Lookup(catalog.RelationNames, table.Schemaname, table.Relname))
	for i := range columns {
		columns[i].HasDefault = r.Columns[r.ColumnIndex(columns[i].Name)].Default != nil
	}
	in, err := c.session.CopyIn(options.Binary, len(columns))
	if err != nil {
		return Tag{}, err
	}
	metered := &meteredInput{Reader: in, memory: c.session.Memory()}
	reader := copyfmt.NewReader(metered, options, r.Name, columns, c.session.Style())
	reader.Notify = c.session.Notice
	ended := false
	run.program.Feed = func(row []types.Value) (bool, error) {
		metered.row = 0
		err := reader.Next(row)
		ended = errors.Is(err, io.EOF)
		if ended {
			return false, nil
		}
		return err == nil, err
	}
	tag, err := run.Rows(nil)
	if e, ok := errors.AsType[*pgerr.Error](err); ok && e.Where == "" && !ended {
		e = pgerr.From(e)
		e.Where, err = reader.Where(), e
	}
	return tag, err
}
