package replica

import (
	"runtime"

	pb "go.etcd.io/raft/v3/raftpb"
)

// save is a change to a replica's log, as one of Raft's MsgStorageAppend. Its responses go
// out once it is durable, with all of the replica's earlier ones.
type save struct {
	*pb.Message
	replica  *Replica
	hard     *pb.HardState
	mustSync bool

	// These are set if it has a snapshot.
	snapshot  *incomingSnapshot
	oldCommit uint64 // the commit index before that
}

// queueSave takes a change to the log from Raft.
func (r *Replica) queueSave(m *pb.Message, mustSync bool, oldCommit uint64) {
	hasSnapshot := m.GetSnapshot() != nil
	if !mustSync && !hasSnapshot { // a new commit index alone goes to disk with the next entries
		if r.unsaved == 0 || len(m.GetResponses()) == 0 {
			r.respond(m.GetResponses())
			return
		}
	}
	job := &save{Message: m, replica: r, hard: r.log.hard, mustSync: mustSync}
	if hasSnapshot {
		job.snapshot = r.incoming
		job.oldCommit = oldCommit
		r.incoming = nil
		r.lastIndex = m.GetSnapshot().GetMetadata().GetIndex()
	}
	if entries := m.GetEntries(); len(entries) > 0 {
		r.lastIndex = entries[len(entries)-1].GetIndex()
	}
	r.unsaved++
	r.set.saves = append(r.set.saves, job)
	notify(r.set.saveWanted)
}

// saveLogs is the goroutine that saves the logs. One sync serves all that the node's groups
// have asked for during the one before.
func (s *Set) saveLogs() {
	for {
		select {
		case <-s.stop:
			return
		case <-s.saveWanted:
			runtime.Gosched() // lets the other shards of a commit join this sync
			s.saveQueued()
		}
	}
}

func (s *Set) saveQueued() {
	s.saveMu.Lock()
	defer s.saveMu.Unlock()
	jobs := s.takeSaves()
	b := s.logs.NewBatch()
	for _, job := range jobs {
		if job.mustSync {
			job.replica.log.stage(b, job.GetEntries())
			job.replica.log.stageHardState(b, job.hard)
		}
	}
	b.Sync() // which does nothing if the batch is empty

	s.raftMu.Lock()
	defer s.raftMu.Unlock()
	s.saveDue = noDeadline
	for _, job := range jobs {
		job.finish()
	}
	for _, job := range jobs {
		job.replica.processReady()
	}
}

// takeSaves returns the queued saves that can be made now. A snapshot may take long, so it
// is passed to its replica's own goroutine, and only that replica's later saves wait for it.
func (s *Set) takeSaves() (jobs []*save) {
	s.raftMu.Lock()
	defer s.raftMu.Unlock()
	queued := s.saves
	s.saves = nil
	s.saveDue = deadline(s.ticks + stallTicks)
	jobs = queued[:0]
	for _, job := range queued {
		r := job.replica
		switch {
		case r.halted:
		case r.installing != nil:
			r.parked = append(r.parked, job)
		case job.snapshot != nil:
			r.installing = job
			notify(r.applyWanted)
		default:
			jobs = append(jobs, job)
		}
	}
	return jobs
}

// finish tells Raft that the save is durable.
func (job *save) finish() {
	r := job.replica
	r.unsaved--
	r.log.appendSaved(job.GetEntries())
	r.respond(job.GetResponses())
}
