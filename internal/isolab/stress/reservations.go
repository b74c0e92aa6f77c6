package stress

import (
	"context"
	"fmt"
	"math/bits"
	"strconv"

	"github.com/txdb/txdb/internal/isolab/history"
	"github.com/txdb/txdb/internal/isolab/target"
)

// The load of reservations keeps a stock under each key. Reserving the element e takes one from it and adds
// the e-th power of two to a sum, so that a read of the sum shows which reservations have taken effect.

const (
	// capacity is each key's stock. It is a little less than will be asked for.
	capacity = appendsPerGroup/keysPerGroup - 2
	// One reservation in ordinaryOdds is made as an ordinary write, so that the two kinds meet.
	ordinaryOdds = 7
)

// stocksTable returns the statements that make the table. Another server than txdb runs the same updates as ordinary ones.
func stocksTable(isTxdb bool) []string {
	statements := []string{
		"CREATE TABLE stocks (k int PRIMARY KEY, grp int NOT NULL, remaining int NOT NULL CHECK (remaining >= 0), taken bigint NOT NULL)",
		"CREATE INDEX ON stocks (grp)",
	}
	if isTxdb {
		statements = append(statements, "ALTER TABLE stocks ALTER remaining SET (txdb.reservable), ALTER taken SET (txdb.reservable)")
	}
	return statements
}

// stockGroups inserts the rows that a transaction will use, unless they are there. It does so in transactions of its own.
func stockGroups(ctx context.Context, conn *target.Conn, p plan) error {
	const insert = "BEGIN ISOLATION LEVEL READ COMMITTED; " +
		"INSERT INTO stocks SELECT %[1]d * %[2]d + i, %[1]d, %[3]d, 0 FROM generate_series(0, %[2]d - 1) i ON CONFLICT DO NOTHING; COMMIT"
	done := map[int]bool{}
	for _, s := range p.statements {
		group := s.key / keysPerGroup
		if done[group] {
			continue
		}
		done[group] = true
		if err := conn.Do(ctx, fmt.Sprintf(insert, group, keysPerGroup, capacity)); err != nil {
			return err
		}
	}
	return nil
}

// runOnStocks is run for the load of reservations.
func (s statement) runOnStocks(ctx context.Context, conn *target.Conn, ops []history.Op) error {
	condition := s.condition()
	if s.kind == appendToKey {
		if s.element%ordinaryOdds == 0 {
			condition += " AND taken >= 0"
		}
		const take = "UPDATE stocks SET remaining = remaining - 1, taken = taken + %d WHERE %s"
		return conn.Do(ctx, fmt.Sprintf(take, int64(1)<<s.element, condition))
	}
	result, err := conn.Query(ctx, "SELECT k, remaining, taken FROM stocks WHERE "+condition+" ORDER BY k")
	if err != nil {
		return err
	}
	if len(result.Rows) != len(ops) {
		return fmt.Errorf("the search for %s returned %d rows, and not %d", condition, len(result.Rows), len(ops))
	}
	for i, row := range result.Rows {
		taken, err := strconv.ParseUint(target.Text(row[2]), 10, 64)
		remaining := capacity - bits.OnesCount64(taken)
		if err != nil || target.Text(row[0]) != fmt.Sprint(ops[i].Key) || target.Text(row[1]) != fmt.Sprint(remaining) {
			return fmt.Errorf("the search for %s returned the row %s, which no reservations add up to", condition, row)
		}
		for ; taken != 0; taken &= taken - 1 {
			ops[i].List = append(ops[i].List, history.Atom(bits.TrailingZeros64(taken)))
		}
	}
	return nil
}
