package upstream

import (
	"bytes"
	"context"
	"errors"
	"io"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5/pgproto3"
	"golang.org/x/sync/semaphore"

	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

const (
	// pieceBytes is the size at which a transaction is cut. queueBytes and queuePieces bound what is read ahead.
	pieceBytes  = 256 << 10
	queueBytes  = 8 << 20
	queuePieces = 4096
	// messageOverhead is what a message takes besides its bytes.
	messageOverhead = 32

	// The publisher is told the position at most every confirmPause, and asked for a sign of life every statusInterval.
	confirmPause   = 10 * time.Millisecond
	statusInterval = 5 * time.Second
	silenceTimeout = time.Minute
)

// Piece is a transaction's messages in pgoutput's protocol, or a part of them if it is large.
type Piece struct {
	Messages [][]byte
	Bytes    int
	// Continued says that more of the transaction follows.
	Continued bool
	// Idle is set in a piece without messages. There is no further transaction before that position.
	Idle uint64
}

// Receipt describes the latest message from the publisher.
type Receipt struct {
	Received      uint64 // the furthest position so far
	Sent, Arrived time.Time
	KeepaliveEnd  uint64
	KeepaliveSent time.Time
}

// Stream reads a slot's transactions ahead of their use, and keeps the connection alive however slow that is.
type Stream struct {
	conn    *Conn
	stop    context.CancelFunc
	running sync.WaitGroup

	pieces chan Piece // closed once err is set
	err    error
	room   *semaphore.Weighted
	peeked *Piece

	confirmed atomic.Uint64
	statusDue chan struct{}

	mu      sync.Mutex
	receipt Receipt
}

// Stream starts the subscription's slot at a position. The connection can then only be closed, after the Stream.
func (c *Conn) Stream(from uint64) (*Stream, error) {
	const action = "start WAL streaming"
	system, err := pglogrepl.IdentifySystem(c.ctx, c.pg)
	if err != nil {
		return nil, c.failed(err, action)
	}
	if uint64(system.XLogPos) < from { // PostgreSQL would skip every transaction until it got there
		return nil, pgerr.New(pgerr.ObjectNotInPrerequisiteState, "the publisher is at %s, behind the %s that has been applied",
			system.XLogPos, types.FormatLSN(from)).WithHint("It is another server, or has lost transactions. Create the subscription anew.")
	}
	options := pglogrepl.StartReplicationOptions{PluginArgs: pluginOptions(c.sub)}
	if err := pglogrepl.StartReplication(c.ctx, c.pg, quote(c.sub.Slot), pglogrepl.LSN(from), options); err != nil {
		return nil, c.failed(err, action)
	}
	ctx, stop := context.WithCancel(c.ctx)
	s := &Stream{
		conn: c, stop: stop, pieces: make(chan Piece, queuePieces), room: semaphore.NewWeighted(queueBytes),
		statusDue: make(chan struct{}, 1),
	}
	s.confirmed.Store(from)
	context.AfterFunc(ctx, c.interrupt)
	s.running.Go(func() { s.sendStatus(ctx) })
	s.running.Go(func() {
		s.err = c.failed(s.receive(ctx), "receive data from WAL stream")
		close(s.pieces)
	})
	return s, nil
}

func pluginOptions(sub *catalog.Subscription) []string {
	names := make([]string, len(sub.Publications))
	for i, name := range sub.Publications {
		names[i] = quote(name)
	}
	options := []string{"proto_version '1'", "publication_names '" + strings.ReplaceAll(strings.Join(names, ","), "'", "''") + "'"}
	if sub.Binary {
		options = append(options, "binary 'true'")
	}
	if sub.OnlyLocal {
		options = append(options, "origin 'none'")
	}
	return options
}

// Close stops reading.
func (s *Stream) Close() {
	s.stop()
	s.running.Wait()
}

// Next waits for the next piece. It gives those that had arrived before it reports a broken connection.
func (s *Stream) Next() (Piece, error) {
	if err := context.Cause(s.conn.ctx); err != nil {
		return Piece{}, err
	}
	if s.peeked == nil {
		piece, ok := <-s.pieces
		if !ok {
			return Piece{}, s.err
		}
		s.peeked = &piece
	}
	piece := *s.peeked
	s.peeked = nil
	s.room.Release(weight(piece))
	return piece, nil
}

// HasWhole reports whether Next would return at once, and not with the start of a large transaction.
func (s *Stream) HasWhole() bool {
	if s.peeked == nil && len(s.pieces) > 0 {
		s.peeked = new(<-s.pieces)
	}
	return s.peeked != nil && !s.peeked.Continued
}

// Confirm lets the publisher forget the transactions before a position. They must be durable here.
func (s *Stream) Confirm(position uint64) {
	if position > s.confirmed.Load() {
		s.confirmed.Store(position)
		s.requestStatus()
	}
}

// Receipt may be called by any goroutine.
func (s *Stream) Receipt() Receipt {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.receipt
}

func (s *Stream) requestStatus() {
	select {
	case s.statusDue <- struct{}{}:
	default:
	}
}

func (s *Stream) sendStatus(ctx context.Context) {
	ticker := time.NewTicker(statusInterval)
	defer ticker.Stop()
	for wantsReply := true; ; {
		status := pglogrepl.StandbyStatusUpdate{WALWritePosition: pglogrepl.LSN(s.confirmed.Load()), ReplyRequested: wantsReply}
		if pglogrepl.SendStandbyStatusUpdate(ctx, s.conn.pg, status) != nil {
			return // receive reports it
		}
		time.Sleep(confirmPause)
		select {
		case <-ctx.Done():
			return
		case <-s.statusDue:
			wantsReply = false
		case <-ticker.C:
			wantsReply = true
		}
	}
}

func weight(p Piece) int64 { return int64(min(p.Bytes, queueBytes)) }

func (s *Stream) push(ctx context.Context, p Piece) error {
	if err := s.room.Acquire(ctx, weight(p)); err != nil {
		return err
	}
	select {
	case s.pieces <- p:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// receive fills the queue until it fails.
func (s *Stream) receive(ctx context.Context) error {
	var piece Piece
	for inTransaction := false; ; {
		message, idle, err := s.nextMessage()
		if err != nil {
			return err
		}
		switch {
		case message != nil:
			piece.Messages = append(piece.Messages, bytes.Clone(message))
			piece.Bytes += len(message) + messageOverhead
			inTransaction = pglogrepl.MessageType(message[0]) != pglogrepl.MessageTypeCommit
		case !inTransaction:
			piece.Idle = idle
		}
		if inTransaction && piece.Bytes < pieceBytes {
			continue
		}
		piece.Continued = inTransaction
		if err := s.push(ctx, piece); err != nil {
			return err
		}
		piece = Piece{}
	}
}

// nextMessage returns a message of pgoutput, or else the position in a keepalive.
func (s *Stream) nextMessage() (message []byte, idle uint64, _ error) {
	data, err := s.nextData()
	if err != nil {
		return nil, 0, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	r := &s.receipt
	r.Arrived = time.Now()
	if data[0] == pglogrepl.PrimaryKeepaliveMessageByteID {
		keepalive, err := pglogrepl.ParsePrimaryKeepaliveMessage(data[1:])
		if keepalive.ReplyRequested {
			s.requestStatus()
		}
		r.KeepaliveEnd = uint64(keepalive.ServerWALEnd)
		r.KeepaliveSent = keepalive.ServerTime
		r.Received = max(r.Received, r.KeepaliveEnd)
		r.Sent = keepalive.ServerTime
		return nil, r.KeepaliveEnd, err
	}
	logged, err := pglogrepl.ParseXLogData(data[1:])
	if err != nil || data[0] != pglogrepl.XLogDataByteID || len(logged.WALData) == 0 {
		return nil, 0, errors.New("invalid message in the stream")
	}
	r.Received = max(r.Received, uint64(logged.WALStart))
	r.Sent = logged.ServerTime
	return logged.WALData, 0, nil
}

// nextData returns the content of the next CopyData, which is not empty.
func (s *Stream) nextData() ([]byte, error) {
	for {
		if err := s.conn.pg.Conn().SetReadDeadline(time.Now().Add(silenceTimeout)); err != nil {
			return nil, err
		}
		message, err := s.conn.receive()
		switch m := message.(type) {
		case nil:
			return nil, err
		case *pgproto3.CopyData:
			if len(m.Data) > 0 {
				return m.Data, nil
			}
		case *pgproto3.CopyDone, *pgproto3.CommandComplete, *pgproto3.ReadyForQuery:
			return nil, io.EOF
		}
	}
}
