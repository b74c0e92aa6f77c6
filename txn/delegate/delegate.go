// Package delegate runs a scan on the node that has the shard, so that rows which the
// statement would discard or aggregate need not cross the network. It is internal to txdb.
//
// The scan goes one piece at a time. The SQL leader calls Send for each, and the node
// with the replica answers through Run. A piece reads only committed rows at a snapshot,
// so it needs none of the transaction's state.
package delegate

import (
	"errors"

	"google.golang.org/protobuf/proto"

	"github.com/txdb/txdb/mvcc"
	"github.com/txdb/txdb/storage"
)

const (
	// maxRowsRead bounds the rows that one piece looks at.
	maxRowsRead = 16 << 10
	// maxReplyBytes bounds the rows that one piece sends back.
	maxReplyBytes = 4 << 20
	// maxSpills bounds the commit records that go along with each piece.
	maxSpills = 4096

	// A piece is read in batches that start at its limit and grow.
	batchGrowth  = 4
	maxBatchRows = 512
)

// PushdownFilter is the part of a statement that runs beside the data.
type PushdownFilter interface {
	// Keeps reports whether a row must be sent.
	Keeps(value []byte) (bool, error)
	// Full reports that the piece should end soon.
	Full() bool
	// Summary stands in for the rows that were not kept.
	Summary() ([]byte, error)
}

// Piece is a request for the first rows of a span.
type Piece struct {
	Span     mvcc.Span
	Snapshot mvcc.Timestamp
	Spills   *mvcc.Spills
	Limit    int    // the most rows to send back
	Fragment []byte // the encoded PushdownFilter
}

// Result is what became of a Piece.
type Result struct {
	Rows    []mvcc.Row
	Last    []byte // the last key read; nil if the span was read to its end
	Summary []byte
}

var errTooManySpills = errors.New("too many spilled transactions to delegate a scan")

// Send has a piece read on a node that has a replica of store, which must be Distant.
func Send(store *storage.Store, piece Piece) (Result, error) {
	task, err := encodeTask(piece)
	if err != nil {
		return Result{}, err
	}
	reply, err := store.Delegate(task)
	if err != nil {
		return Result{}, err
	}
	return decodeReply(reply)
}

// Run reads the piece that Send has encoded as task, and returns the encoded reply.
func Run(store *storage.Frozen, task []byte, compile func(fragment []byte) (PushdownFilter, error)) ([]byte, error) {
	piece, err := decodeTask(task)
	if err != nil {
		return nil, err
	}
	filter, err := compile(piece.Fragment)
	if err != nil {
		return nil, err
	}
	reply, err := read(store, piece, filter)
	if err != nil {
		return nil, err
	}
	reply.Summary, err = filter.Summary()
	if err != nil {
		return nil, err
	}
	return proto.Marshal(reply)
}

// read passes rows through the filter until the span ends or the piece is large enough.
func read(store *storage.Frozen, piece Piece, filter PushdownFilter) (*Reply, error) {
	reply := &Reply{Succeeded: true}
	rest := piece.Span
	var rows []mvcc.Row
	var rowsRead, replyBytes int
	for size := piece.Limit; ; size = min(batchGrowth*size, maxBatchRows) {
		var more bool
		var err error
		rows, more, err = mvcc.ScanFrozen(store, piece.Spills, rows[:0], rest, size, piece.Snapshot)
		if err != nil {
			return nil, err
		}
		for i, row := range rows {
			keep, err := filter.Keeps(row.Change.Value())
			if err != nil {
				return nil, err
			}
			rowsRead++
			if keep {
				reply.Rows = append(reply.Rows, &Row{Key: row.Key, Change: row.Change, Commit: uint64(row.Commit)})
				replyBytes += len(row.Change)
			}
			enough := len(reply.Rows) == piece.Limit || replyBytes > maxReplyBytes || rowsRead == maxRowsRead || filter.Full()
			endsSpan := !more && i == len(rows)-1
			if enough && !endsSpan {
				reply.Last = row.Key
				return reply, nil
			}
		}
		if !more {
			return reply, nil
		}
		_, rest = rest.Cut(rows[len(rows)-1].Key)
	}
}

func encodeTask(piece Piece) ([]byte, error) {
	spills := piece.Spills.CommitRecords(maxSpills + 1)
	if len(spills) > maxSpills {
		return nil, errTooManySpills
	}
	task := &Task{
		Start:    piece.Span.Start,
		End:      piece.Span.End,
		Reverse:  piece.Span.Reverse,
		Snapshot: uint64(piece.Snapshot),
		Limit:    uint32(piece.Limit),
		Fragment: piece.Fragment,
	}
	for _, r := range spills {
		task.Spills = append(task.Spills, &SpillCommit{Name: []byte(r.Name), Value: r.Value})
	}
	return proto.Marshal(task)
}

func decodeTask(encoded []byte) (Piece, error) {
	var task Task
	if err := proto.Unmarshal(encoded, &task); err != nil {
		return Piece{}, err
	}
	var records []storage.Record
	for _, s := range task.Spills {
		records = append(records, storage.Record{Kind: storage.SpillRecord, Name: string(s.Name), Value: s.Value})
	}
	return Piece{
		Span:     mvcc.Span{Start: task.Start, End: task.End, Reverse: task.Reverse},
		Snapshot: mvcc.Timestamp(task.Snapshot),
		Spills:   mvcc.DecodeSpills(records),
		Limit:    int(task.Limit),
		Fragment: task.Fragment,
	}, nil
}

func decodeReply(encoded []byte) (Result, error) {
	var reply Reply
	if err := proto.Unmarshal(encoded, &reply); err != nil {
		return Result{}, err
	}
	result := Result{Rows: make([]mvcc.Row, len(reply.Rows)), Last: reply.Last, Summary: reply.Summary}
	for i, row := range reply.Rows {
		result.Rows[i] = mvcc.Row{Key: row.Key, Change: row.Change, Commit: mvcc.Timestamp(row.Commit)}
	}
	return result, nil
}
