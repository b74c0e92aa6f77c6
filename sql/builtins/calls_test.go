package builtins

import (
	"context"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/internal/quota"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/parser"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

var oracle = flag.String("oracle", "", "rewrite the expected results from the PostgreSQL at this URL")

var registry = func() *function.Registry {
	r := function.NewRegistry()
	Register(r)
	return r
}()

type testEnv struct{}

func (testEnv) Style() *types.Style        { return types.DefaultStyle() }
func (testEnv) TransactionTime() time.Time { return time.Time{} }
func (testEnv) StatementTime() time.Time   { return time.Time{} }
func (testEnv) Interrupted() error         { return nil }

func (testEnv) Memory() *quota.Account {
	return &quota.Account{Pool: &quota.Pool{Limit: 1 << 40}, Limit: 1 << 40}
}

func lastName(names []*pg.Node) string { return names[len(names)-1].GetString_().Sval }

func apply(f *function.Func, argTypes []*types.Type, result *types.Type, args ...value) (value, error) {
	for _, arg := range args {
		if f == nil || arg.IsNull() && !f.CalledOnNull {
			return arg, nil
		}
	}
	site := &function.Call{Env: testEnv{}, ArgTypes: argTypes, Result: result}
	return f.Metered(site)(site, args)
}

func convert(v value, from, to *types.Type) (value, error) {
	f, ok := registry.FindCast(from, to, function.Explicit)
	if !ok {
		return null, pgerr.New(pgerr.CannotCoerce, "cannot cast type %s to %s", from, to)
	}
	return apply(f, []*types.Type{from}, to, v)
}

// evaluate knows constants, casts, operators and calls.
func evaluate(n *pg.Node) (v value, t *types.Type, err error) {
	if c := n.GetAConst(); c != nil {
		switch {
		case c.GetIval() != nil:
			return types.NewInt(int64(c.GetIval().Ival)), types.Int4, nil
		case c.GetFval() != nil:
			v, err = types.Numeric.Parse(nil, c.GetFval().Fval)
			return v, types.Numeric, err
		case c.Isnull:
			return null, types.Unknown, nil
		}
		return types.NewString(c.GetSval().Sval), types.Unknown, nil
	}
	call := n.GetFuncCall()
	op := n.GetAExpr()
	cast := n.GetTypeCast()
	var args []value
	var argTypes []*types.Type
	for _, operand := range append(call.GetArgs(), op.GetLexpr(), op.GetRexpr(), cast.GetArg()) {
		if operand != nil {
			v, t, err = evaluate(operand)
			if err != nil {
				return v, t, err
			}
			args = append(args, v)
			argTypes = append(argTypes, t)
		}
	}
	if cast != nil {
		to := registry.MustType(lastName(cast.TypeName.Names) + strings.Repeat("[]", len(cast.TypeName.ArrayBounds)))
		v, err = convert(v, t, to)
		return v, to, err
	}
	var r function.Resolved
	if call != nil {
		r, err = registry.ResolveFunc(lastName(call.Funcname), argTypes)
	} else {
		r, err = registry.ResolveOperator(lastName(op.Name), append([]*types.Type{nil}, argTypes...)[len(args)-1], t)
	}
	for i := 0; err == nil && i < len(args); i++ {
		args[i], err = convert(args[i], argTypes[i], r.ArgTypes[i])
	}
	if err == nil {
		v, err = apply(r.Func, r.ArgTypes, r.Result, args...)
	}
	return v, r.Result, err
}

// outcome also checks that a result survives the binary and stored forms.
func outcome(t *testing.T, expr string) string {
	node, err := parser.ParseExpr(expr)
	if err != nil {
		t.Fatalf("%s: %v", expr, err)
	}
	v, typ, err := evaluate(node)
	if err != nil {
		return fmt.Sprintf("ERROR %s %s", pgerr.From(err).Code, err)
	}
	if v.IsNull() {
		return typ.Name + " NULL"
	}
	s := types.DefaultStyle()
	received, err := typ.ParseBinary(s, typ.AppendBinary(s, nil, v))
	stored, _ := types.DecodeValue(types.AppendValue(nil, v))
	if text := typ.Text(s, v); err != nil || typ.Text(s, received) != text || typ.Text(s, stored) != text {
		t.Errorf("%s does not survive encoding (%v)", expr, err)
	}
	return fmt.Sprintf("%s %q", typ.Name, typ.Text(s, v))
}

func ask(conn *pgconn.PgConn, expr string) string {
	r := conn.ExecParams(context.Background(), "select "+expr, nil, nil, nil, nil).Read()
	if e, ok := r.Err.(*pgconn.PgError); ok {
		return fmt.Sprintf("ERROR %s %s", e.Code, e.Message)
	}
	name := types.ByOID(r.FieldDescriptions[0].DataTypeOID).Name
	if r.Rows[0][0] == nil {
		return name + " NULL"
	}
	return fmt.Sprintf("%s %q", name, r.Rows[0][0])
}

// TestCalls checks lines of an expression, a tab, and PostgreSQL's answer.
func TestCalls(t *testing.T) {
	const path = "testdata/calls.tsv"
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	lines := strings.Split(strings.TrimSpace(string(data)), "\n")
	if *oracle != "" {
		conn, err := pgconn.Connect(t.Context(), *oracle)
		if err != nil {
			t.Fatal(err)
		}
		for i, line := range lines {
			expr, _, _ := strings.Cut(line, "\t")
			lines[i] = expr + "\t" + ask(conn, expr)
		}
		if err := os.WriteFile(path, []byte(strings.Join(lines, "\n")+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	for _, line := range lines {
		expr, want, _ := strings.Cut(line, "\t")
		if got := outcome(t, expr); got != want {
			t.Errorf("%s: got %s, want %s", expr, got, want)
		}
	}
}
