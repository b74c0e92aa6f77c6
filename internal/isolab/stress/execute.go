package stress

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/txdb/txdb/internal/isolab/history"
	"github.com/txdb/txdb/internal/isolab/target"
)

// execute runs a transaction. It returns an error only if the connection cannot go on.
// Until COMMIT is sent, every failure is an abort.
func execute(ctx context.Context, conn *target.Conn, p plan) ([]history.Op, history.Outcome, error) {
	var ops []history.Op
	var err error
	run := statement.run
	if p.reserves {
		run = statement.runOnStocks
		err = stockGroups(ctx, conn, p)
	}
	if err == nil {
		err = conn.Do(ctx, "BEGIN")
	}
	for _, s := range p.statements {
		done := s.ops()
		if err == nil {
			err = run(s, ctx, conn, done)
		}
		ops = append(ops, done...)
	}
	if err == nil && !p.rollBack {
		err = conn.Do(ctx, "COMMIT")
		if err == nil {
			return ops, history.Committed, nil
		}
		if !target.Retryable(err) && !target.NothingRan(err) {
			return ops, history.Unknown, err
		}
	}
	// A serializable upsert may also lose a race as a duplicate key, and a reservation may be refused.
	const uniqueViolation, checkViolation = "23505", "23514"
	if code := target.Code(err); err == nil || target.Retryable(err) || code == uniqueViolation || code == checkViolation {
		err = conn.Do(ctx, "ROLLBACK")
	}
	return ops, history.Aborted, err
}

func (s statement) condition() string {
	if s.kind == readGroup {
		return fmt.Sprintf("grp = %d", s.key/keysPerGroup)
	}
	return fmt.Sprintf("k = %d", s.key)
}

// run fills in what the statement's reads return.
func (s statement) run(ctx context.Context, conn *target.Conn, ops []history.Op) error {
	condition := s.condition()
	if s.kind == appendToKey {
		const upsert = "INSERT INTO lists VALUES (%d, %d, '%d') " +
			"ON CONFLICT (k) DO UPDATE SET elements = lists.elements || ' ' || excluded.elements"
		return conn.Do(ctx, fmt.Sprintf(upsert, s.key, s.key/keysPerGroup, s.element))
	}
	result, err := conn.Query(ctx, "SELECT k, elements FROM lists WHERE "+condition)
	for i := range ops { // a read counts as a predicate read until a row turns up for its key
		ops[i].Predicate = true
	}
	for _, row := range result.Rows {
		i := slices.IndexFunc(ops, func(op history.Op) bool { return op.Predicate && fmt.Sprint(op.Key) == target.Text(row[0]) })
		if i < 0 {
			return fmt.Errorf("the search for %s returned the row %s twice, or although it does not match", condition, row)
		}
		ops[i].Predicate = false
		for field := range strings.FieldsSeq(target.Text(row[1])) {
			element, err := strconv.ParseUint(field, 10, 32)
			if err != nil {
				return fmt.Errorf("the search for %s returned the row %s, which nobody wrote", condition, row)
			}
			ops[i].List = append(ops[i].List, history.Atom(element))
		}
	}
	return err
}
