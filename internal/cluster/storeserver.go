package cluster

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"time"

	"github.com/txdb/txdb/internal/cluster/link"
	"github.com/txdb/txdb/internal/cluster/replica"
	"github.com/txdb/txdb/storage"
)

// operation is what the arbiter asks of another node's replica. A link has at most
// one frozen view, which all but the first operation work on.
type operation uint8

const (
	submitOp   operation = iota + 1
	freezeOp             // does nothing but that
	forwardOp            // returns pairs, and then where the rest begins
	backwardOp           // likewise, from the upper bound down
	digestOp             // returns a digest
	splitOp              // returns every Count-th key
	delegateOp           // returns the result of Config.Run, or nothing
	releaseOp            // closes the view, and has no reply
)

// request is followed by the lower bound, and then the upper bound, the write or the task.
type request struct {
	Op    operation
	Group replica.Group
	// At, if it has an epoch, asks for a new view that covers it.
	At           replica.Position
	Count, Lower uint32
}

// The first byte of a reply.
const (
	succeeded = iota
	fenced
	failed // the reason follows
)

func (n *Node) serveStore(l link.Link) {
	s := storeServer{Node: n}
	defer s.release()
	for {
		message, err := l.Recv()
		var req request
		size, malformed := binary.Decode(message, binary.BigEndian, &req)
		if err != nil || malformed != nil || int(req.Lower) > len(message)-size {
			return
		} else if req.Op == releaseOp {
			s.release()
			continue
		}
		reply, err := s.do(req, message[size:size+int(req.Lower)], message[size+int(req.Lower):])
		if errors.Is(err, replica.ErrFenced) {
			reply = []byte{fenced}
		} else if err != nil {
			reply = append([]byte{failed}, err.Error()...)
		}
		if l.Send(reply) != nil {
			return
		}
	}
}

type storeServer struct {
	*Node
	view *storage.Frozen
}

func (s *storeServer) release() {
	if s.view != nil {
		_ = s.view.Close() // a snapshot has nothing to fail
		s.view = nil
	}
}

func (s *storeServer) do(req request, lower, rest []byte) (reply []byte, err error) {
	reply = []byte{succeeded}
	if req.Op == submitOp || req.At.Epoch != 0 {
		if err := s.reach(req, rest); err != nil || req.Op == submitOp || req.Op == freezeOp {
			return reply, err
		}
	}
	if s.view == nil {
		return nil, errors.New("the link has no view")
	} else if req.Op == delegateOp {
		// It would fail on another replica too, so it is not this one's failure.
		if result, err := s.cfg.Run(s.view, rest); err == nil {
			reply = append(reply, result...)
		}
		return reply, nil
	}
	it, err := s.view.Iterate(lower, rest)
	if err != nil {
		return nil, err
	}
	switch req.Op {
	case digestOp:
		reply = append(reply, toJSON(digestOf(it))...)
	case splitOp:
		reply = appendSplits(reply, it, int(req.Count))
	default:
		reply = appendWindow(reply, it, req.Op == forwardOp, int(req.Count))
	}
	return reply, cmp.Or(it.Error(), it.Close())
}

// reach waits for the replica to apply a write, or to cover a position and be frozen.
func (s *storeServer) reach(req request, write replica.Write) error {
	r := s.replicas.Get(req.Group)
	if r == nil {
		return replica.ErrStopped
	}
	ctx, cancel := context.WithTimeout(s.ctx, time.Duration(write.Weight())*s.attempt)
	defer cancel()
	if req.Op == submitOp {
		return r.Submit(ctx, write)
	}
	s.release()
	freeze := func(store *storage.Store) error { s.view = store.Freeze(); return nil }
	err := r.Read(req.At, freeze)
	if errors.Is(err, replica.ErrBehind) {
		err = r.Await(ctx, req.At)
		if err == nil {
			err = r.Read(req.At, freeze)
		}
	}
	return err
}

// appendWindow ends with a pair whose key is the window's far edge, or empty if that is the bound.
func appendWindow(pairs storage.Pairs, it storage.Iterator, forward bool, count int) storage.Pairs {
	start, step := it.First, it.Next
	if !forward {
		start, step = it.Last, it.Prev
	}
	for valid := start(); valid; valid = step() {
		full := count <= 0 || len(pairs) > messageBytes
		count--
		if !full || !forward {
			pairs = pairs.Append(it.Key(), it.Value())
		}
		if full {
			return pairs.Append(it.Key(), nil)
		}
	}
	return pairs.Append(nil, nil)
}
