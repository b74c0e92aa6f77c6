package play

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/txdb/txdb/internal/isolab/spec"
	"github.com/txdb/txdb/internal/isolab/target"
)

// Database runs what belongs to no session: the setup, the teardown and the invariants.
type Database struct {
	box     *target.Sandbox
	options []target.Option
	admin   *target.Conn
}

// NewDatabase returns a Database whose connection is made with the options.
func NewDatabase(box *target.Sandbox, options ...target.Option) *Database {
	return &Database{box: box, options: options}
}

// Close ends the connection.
func (d *Database) Close() {
	if d.admin != nil {
		d.admin.Close()
	}
}

// SetUp empties the sandbox, and runs the blocks.
func (d *Database) SetUp(ctx context.Context, blocks []*spec.Block) (err error) {
	if d.admin != nil {
		d.box.Discard(ctx, d.admin)
	}
	if d.admin == nil || d.admin.IsClosed() {
		d.admin, err = d.box.Connect(ctx, d.box.Level, d.options...)
		if err != nil {
			return err
		}
	}
	if err := d.box.Clear(ctx); err != nil {
		return err
	}
	return d.run(ctx, blocks...)
}

// run runs a setup or a teardown.
func (d *Database) run(ctx context.Context, blocks ...*spec.Block) error {
	for _, block := range blocks {
		if _, err := d.send(ctx, block); err != nil {
			return err
		}
	}
	if d.admin.InTransaction() {
		_ = d.admin.Do(ctx, "ROLLBACK") // if this fails, so does Discard, after which SetUp reconnects
		last := blocks[len(blocks)-1]
		return last.Mistake("the file's " + last.Name + " leaves a transaction open: end it with COMMIT, or move BEGIN into a session")
	}
	return nil
}

func (d *Database) send(ctx context.Context, block *spec.Block) (results []target.Result, err error) {
	limited, cancel := context.WithTimeout(ctx, d.box.Timeout)
	defer cancel()
	if len(block.Statements) == 1 && block.Statements[0].Data != nil {
		_, err = d.admin.CopyFrom(limited, strings.NewReader(*block.Statements[0].Data), block.SQL)
	} else {
		results, err = d.admin.Run(limited, block.SQL)
	}
	if failure := FailureOf(err, block, len(results)); failure != nil {
		return nil, SpecError(block, failure)
	}
	if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
		return nil, tooSlow(block, d.box)
	}
	return results, err
}

// Breach is an invariant that does not hold, and what its query returned.
type Breach struct {
	Invariant *spec.Block
	Result    target.Result
}

func (b *Breach) String() string {
	answer := Summary(b.Result)
	if b.Result.IsBoolean() {
		answer = "false"
		if !slices.ContainsFunc(b.Result.Rows, func(row target.Row) bool { return target.Text(row[0]) == "f" }) {
			answer = "NULL"
		}
	}
	return fmt.Sprintf("%s returns %s", strings.Join(strings.Fields(strings.TrimSuffix(b.Invariant.SQL, ";")), " "), answer)
}

// NeverHolds returns the error for an invariant that is broken in every serial order.
func (b *Breach) NeverHolds() error {
	return b.Invariant.Mistake(fmt.Sprintf("the invariant is broken in every serial order: %s. It must return true, or else no rows", b))
}

// Check returns the first invariant that does not hold, or nil.
// A query of one boolean column must return only true, and any other query no row.
func (d *Database) Check(ctx context.Context, invariants []*spec.Block) (*Breach, error) {
	isNotTrue := func(row target.Row) bool { return target.Text(row[0]) != "t" }
	for _, invariant := range invariants {
		results, err := d.send(ctx, invariant)
		if err != nil {
			return nil, err
		}
		if len(results) == 0 || slices.ContainsFunc(results, func(r target.Result) bool { return !strings.HasPrefix(r.Tag, "SELECT") }) {
			return nil, invariant.Mistake("an invariant must be a query")
		}
		for _, r := range results {
			if r.IsBoolean() && slices.ContainsFunc(r.Rows, isNotTrue) || !r.IsBoolean() && len(r.Rows) > 0 {
				return &Breach{invariant, r}, nil
			}
		}
	}
	return nil, nil
}

// SpecError reports a block's failure at its line.
func SpecError(block *spec.Block, f *Failure) error {
	return &spec.Error{Path: block.Path, Line: f.Line, Message: fmt.Sprintf("%s failed with %s: %s", block.Name, f.Code, f.Message)}
}

func tooSlow(block *spec.Block, box *target.Sandbox) error {
	return block.Mistake(fmt.Sprintf("%s ran for %v without waiting for another session; --timeout allows more", block.Name, box.Timeout))
}

// FailureOf turns the error of a block into a Failure, with the line at which it arose.
// succeeded counts the statements before the one that failed. It returns nil if the error is not the server's.
func FailureOf(err error, block *spec.Block, succeeded int) *Failure {
	e, ok := errors.AsType[*pgconn.PgError](err)
	if !ok {
		return nil
	}
	before := ""
	if text := []rune(block.SQL); e.Position > 0 {
		before = string(text[:min(int(e.Position)-1, len(text))])
	} else if succeeded < len(block.Statements) {
		before = block.SQL[:block.Statements[succeeded].Offset]
	}
	return &Failure{Code: e.Code, Message: e.Message, Detail: e.Detail, Hint: e.Hint, Line: block.Line + strings.Count(before, "\n")}
}
