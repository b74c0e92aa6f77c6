package subscriber

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pglogrepl"

	"github.com/txdb/txdb/sql/executor/origin"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/sql/upstream"
)

// A batch takes no further transaction past these, so that it holds its row locks briefly and is seen soon.
const (
	batchBytes = 1 << 20
	batchTime  = 100 * time.Millisecond
)

// A publisher takes a moment to notice that an earlier worker has let go of the slot.
const (
	slotWait = 2 * time.Second
	slotPoll = 50 * time.Millisecond
)

// applier applies a stream. The transactions that are waiting go into one local transaction, a batch, and so share a sync.
type applier struct {
	*worker
	stream *upstream.Stream
	// targets holds the publisher's tables by its OIDs.
	targets map[uint32]*target

	// batches counts those that have begun.
	batches uint64
	// begin is that of the transaction being applied, or nil. end and idle are how far the batch has come, by commits and by keepalives.
	begin     *pglogrepl.BeginMessage
	end, idle uint64
	// missing counts the rows that the transaction did not find, and missed those of the batch's earlier ones.
	missing, missed [conflictKinds]int64
}

// follow applies the publisher's transactions until something fails.
func (w *worker) follow() error {
	for deadline := time.Now().Add(slotWait); ; {
		err := w.followOnce()
		if !pgerr.Is(err, pgerr.ObjectInUse) || w.failedAt != 0 || time.Now().After(deadline) {
			return err
		}
		if err := w.Client().Sleep(slotPoll); err != nil {
			return err
		}
	}
}

func (w *worker) followOnce() error {
	publisher, err := upstream.Connect(w.Context(), w.sub, w.owner)
	if err != nil {
		return err
	}
	defer publisher.Close()
	stream, err := publisher.Stream(w.position)
	if err != nil {
		return err
	}
	defer stream.Close()
	w.report(func(st *status) { st.stream = stream })
	a := &applier{worker: w, stream: stream, targets: map[uint32]*target{}}
	for {
		piece, err := stream.Next()
		if err == nil && piece.Messages != nil {
			err = a.applyBatch(piece)
		} else if err == nil {
			a.confirm(piece.Idle)
		}
		if err != nil {
			return err
		}
	}
}

// confirm says that all transactions before a position are committed here.
func (a *applier) confirm(position uint64) {
	a.stream.Confirm(position)
	a.report(func(st *status) {
		if position > st.failure.finish {
			st.failure = failure{}
		}
	})
}

// applyBatch commits a transaction and those that wait behind it. If one fails, it still commits the ones before.
func (a *applier) applyBatch(first upstream.Piece) error {
	a.batches++
	clear(a.missed[:])
	var stopped error
	err := a.Transact("apply the publisher's transactions", func() error {
		a.markOrigin()
		if err := a.applyTransaction(first); err != nil {
			return err
		}
		if !first.Continued {
			stopped = a.applyWaiting(first.Bytes)
		}
		return a.storePosition()
	})
	if err != nil {
		return err
	}
	a.position = a.end
	a.confirm(max(a.end, a.idle))
	a.report(func(st *status) {
		for kind, count := range a.missed {
			st.counts.conflicts[kind] += count
		}
	})
	return stopped
}

// applyWaiting adds transactions to the batch. It undoes one that fails.
func (a *applier) applyWaiting(bytes int) error {
	for deadline := time.Now().Add(batchTime); bytes < batchBytes && a.stream.HasWhole() && time.Now().Before(deadline); {
		piece, err := a.stream.Next()
		if err != nil {
			return err
		}
		if piece.Messages == nil {
			a.idle = piece.Idle
			continue
		}
		bytes += piece.Bytes
		before := a.Executor().Savepoint()
		if err := a.applyTransaction(piece); err != nil {
			a.Executor().RollbackTo(before)
			return err
		}
	}
	return nil
}

func (a *applier) storePosition() error {
	if err := a.requireUnchanged(); err != nil {
		return err
	}
	if a.sub.Skip != 0 && a.sub.Skip < a.end {
		if err := a.alter("SKIP (lsn = NONE)"); err != nil {
			return err
		}
	}
	return origin.Advance(a.Txn(), a.sub, a.end)
}

// applyTransaction applies the one that starts with a piece, and waits for the rest of it.
func (a *applier) applyTransaction(piece upstream.Piece) (err error) {
	for {
		for _, data := range piece.Messages {
			if err := a.applyMessage(data); err != nil {
				return err
			}
		}
		if !piece.Continued {
			return nil
		}
		piece, err = a.stream.Next()
		if err != nil {
			return err
		}
	}
}

func errProtocol(format string, args ...any) error {
	return pgerr.New(pgerr.ProtocolViolation, "invalid logical replication message: "+format, args...)
}

// parse recovers, since the library trusts the lengths in a message.
func parse(data []byte) (message pglogrepl.Message, err error) {
	defer pgerr.OnPanic(func(*pgerr.Panic) { err = errProtocol("one of type %q is cut short", data[0]) })
	message, err = pglogrepl.Parse(data)
	if err != nil {
		return nil, errProtocol("%v", err)
	}
	return message, nil
}

func (a *applier) applyMessage(data []byte) error {
	message, err := parse(data)
	if err != nil {
		return err
	}
	switch m := message.(type) {
	case *pglogrepl.RelationMessage:
		a.targets[m.RelationID] = &target{remote: m}
		return nil
	case *pglogrepl.BeginMessage:
		if a.begin != nil {
			return errProtocol("BEGIN inside a transaction")
		}
		a.begin = m
		clear(a.missing[:])
		return nil
	}
	if a.begin == nil {
		return errProtocol("%s outside a transaction", message.Type())
	}
	err = cmp.Or(a.Interrupted(), a.applyChange(message))
	a.Memory().EndStatement()
	if err != nil {
		return a.withContext(err, message)
	}
	return nil
}

func (a *applier) finish() uint64 { return uint64(a.begin.FinalLSN) }

func (a *applier) applyChange(message pglogrepl.Message) error {
	if commit, ok := message.(*pglogrepl.CommitMessage); ok {
		return a.endTransaction(commit)
	}
	if a.finish() == a.sub.Skip {
		return nil
	}
	switch m := message.(type) {
	case *pglogrepl.InsertMessage:
		return a.applyRow(m.RelationID, nil, m.Tuple)
	case *pglogrepl.UpdateMessage:
		return a.applyRow(m.RelationID, cmp.Or(m.OldTuple, m.NewTuple), m.NewTuple)
	case *pglogrepl.DeleteMessage:
		return a.applyRow(m.RelationID, m.OldTuple, nil)
	case *pglogrepl.TruncateMessage:
		return a.truncate(m)
	}
	return nil // the name of a type or of an origin
}

func (a *applier) endTransaction(commit *pglogrepl.CommitMessage) error {
	if commit.CommitLSN != a.begin.FinalLSN {
		return errProtocol("COMMIT at %s of the transaction that was to finish at %s", commit.CommitLSN, a.begin.FinalLSN)
	}
	if err := a.Executor().RunDeferred(); err != nil {
		return err
	}
	if a.finish() == a.sub.Skip {
		a.Log().Warn("skipped a transaction of the publisher", "subscription", a.sub.Name, "lsn", commit.CommitLSN.String())
	}
	for kind, count := range a.missing {
		a.missed[kind] += count
	}
	a.begin = nil
	a.end = uint64(commit.TransactionEndLSN)
	return nil
}

// withContext adds to an error which change of which transaction met it.
func (a *applier) withContext(err error, message pglogrepl.Message) error {
	a.failedAt = a.finish()
	e := pgerr.From(err)
	e.Offset = 0
	e.Where = strings.TrimPrefix(e.Where+"\n", "\n") + fmt.Sprintf(
		`processing remote data for subscription "%s" during message type "%s" in transaction %d, finished at %s`,
		a.sub.Name, strings.ToUpper(message.Type().String()), a.begin.Xid, types.FormatLSN(a.failedAt))
	return e
}
