package txn

import (
	"bytes"
	"encoding/gob"

	"github.com/txdb/txdb/mvcc"
	"github.com/txdb/txdb/storage"
)

// A scan of a shard that is on another node is done there, a piece at a time, if it
// reads nothing but committed rows at its snapshot.
const (
	// pieceRows bounds the rows that one piece looks at.
	pieceRows = 16 << 10
	// mostDelegatedSpills bounds the commit records that go along with each.
	mostDelegatedSpills = 4096
)

// Delegation is what a scan's caller would have that node do with the rows.
type Delegation interface {
	// Fragment returns it, for the next piece, in the form that RunDelegated compiles.
	Fragment() []byte
	// Merge takes a Sieve's Summary, unless that is empty.
	Merge(summary []byte) error
}

// Sieve is a compiled fragment.
type Sieve interface {
	// Keeps reports whether a row must be sent.
	Keeps(value []byte) (bool, error)
	// Full reports that the piece should end soon.
	Full() bool
	// Summary stands in for rows that were not kept.
	Summary() ([]byte, error)
}

type piece struct {
	Span     mvcc.Span
	At       Timestamp
	Spills   storage.RecordList
	Limit    int
	Fragment []byte
}

type pieceResult struct {
	Rows    []mvcc.Row
	Last    []byte // nil if the span was read to its end
	Summary []byte
}

// delegates reports whether the next piece of a scan can be done where its shard is.
func (s *scan) delegates(c *cursor) bool {
	if c.delegation == nil || s.view.RecordsRows() || !c.part.Versions.Disk().Distant() {
		return false
	}
	use := s.view.txn.findStore(c.rest.Start)
	return s.reader.At == s.view.snapshot && (use == nil || use.writes == 0)
}

// delegate reports false if the piece must be read in the ordinary way, which
// also is how any error in it comes to light.
func (s *scan) delegate(c *cursor, size int) (last []byte, done bool, err error) {
	t := s.view.txn
	if err := t.client.Interrupted(); err != nil {
		return nil, true, err
	}
	p := piece{c.rest, s.reader.At, t.db.spills.CommitRecords(mostDelegatedSpills + 1), size, c.delegation.Fragment()}
	var task bytes.Buffer
	var result pieceResult
	if len(p.Spills) > mostDelegatedSpills || gob.NewEncoder(&task).Encode(p) != nil {
		return nil, false, nil
	} else if reply, err := c.part.Versions.Disk().Delegate(task.Bytes()); err != nil || gob.NewDecoder(bytes.NewReader(reply)).Decode(&result) != nil {
		return nil, false, nil
	}
	t.db.delegated.Add(1)
	c.rows = result.Rows
	if len(result.Summary) > 0 {
		err = c.delegation.Merge(result.Summary)
	}
	return result.Last, true, err
}

// RunDelegated does a piece of a scan on a replica.
func RunDelegated(store *storage.Frozen, task []byte, compile func(fragment []byte) (Sieve, error)) ([]byte, error) {
	var p piece
	if err := gob.NewDecoder(bytes.NewReader(task)).Decode(&p); err != nil {
		return nil, err
	}
	sieve, err := compile(p.Fragment)
	if err != nil {
		return nil, err
	}
	result, err := p.run(store, sieve)
	if err == nil {
		result.Summary, err = sieve.Summary()
	}
	var reply bytes.Buffer
	if err == nil {
		err = gob.NewEncoder(&reply).Encode(result)
	}
	return reply.Bytes(), err
}

func (p piece) run(store *storage.Frozen, sieve Sieve) (result pieceResult, err error) {
	spills, _ := mvcc.LoadSpills(p.Spills) // a list does not fail
	var rows []mvcc.Row
	for seen, kept, size, more := 0, 0, p.Limit, true; more; size = min(4*size, maxBatchRows) {
		rows, more, err = mvcc.ScanFrozen(store, spills, rows[:0], p.Span, size, p.At)
		if err != nil {
			return result, err
		}
		for i, row := range rows {
			keeps, err := sieve.Keeps(row.Change.Value())
			if err != nil {
				return result, err
			} else if seen++; keeps {
				result.Rows, kept = append(result.Rows, row), kept+len(row.Change)
			}
			if enough := len(result.Rows) == p.Limit || kept > maxBatchBytes || seen == pieceRows || sieve.Full(); enough && (more || i < len(rows)-1) {
				result.Last = row.Key
				return result, nil
			}
		}
		if more {
			_, p.Span = p.Span.Cut(rows[len(rows)-1].Key)
		}
	}
	return result, nil
}
