package readers

import (
	pb "github.com/txdb/txdb/txn/readers/readerspb"
)

// snapshotRequest is one that several attempts may share. It is sent after all of them have begun.
type snapshotRequest struct {
	wantsSafe bool

	answered chan struct{}
	answer   *pb.Snapshot
}

// requestSnapshot returns a request that has yet to be sent, or has just been.
func (s *Subscription) requestSnapshot(wantsSafe bool) *snapshotRequest {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.nextSnapshot == nil {
		s.nextSnapshot = &snapshotRequest{answered: make(chan struct{})}
	}
	request := s.nextSnapshot
	request.wantsSafe = request.wantsSafe || wantsSafe
	if s.askedSnapshot == nil {
		s.sendSnapshotRequest()
	}
	return request
}

// sendSnapshotRequest needs s.mu held.
func (s *Subscription) sendSnapshotRequest() {
	s.askedSnapshot = s.nextSnapshot
	s.nextSnapshot = nil
	if s.askedSnapshot == nil {
		return
	}
	body := &pb.Message_SnapshotRequest{SnapshotRequest: &pb.SnapshotRequest{WantsSafe: s.askedSnapshot.wantsSafe}}
	s.call(&pb.Message{Body: body}, s.takeSnapshot)
}

func (s *Subscription) takeSnapshot(reply *pb.Message) {
	snapshot := reply.GetSnapshot()
	for i, position := range snapshot.Positions {
		s.shards[i].Advance(position)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	request := s.askedSnapshot
	request.answer = snapshot
	close(request.answered)
	s.sendSnapshotRequest()
}
