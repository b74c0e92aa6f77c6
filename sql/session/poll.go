package session

// The SQL leader's views cover the rounds that run on readers, by asking the readers whenever they are read.

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/txdb/txdb/sql/executor/counters"
	"github.com/txdb/txdb/sql/querystats"
	"github.com/txdb/txdb/txn"
	"github.com/txdb/txdb/txn/readers"
)

// readerRequest is what the SQL leader asks of a reader's Manager. Each is answered by a readerReport.
type readerRequest struct {
	// Cancel and Terminate, unless 0, are the pid of a session to signal.
	Cancel, Terminate int32
	WantsActivity     bool
}

// readerReport hands over what a reader has counted since its last, and may say what its sessions are doing.
type readerReport struct {
	Counts                          counters.Counts
	Statements                      []querystats.Entry
	Commits, SlowQueries, Delegated uint64
	readerActivity
}

type readerActivity struct {
	// Sessions has those whose client's latest round ran on the reader.
	Sessions     map[int32]status
	Locks        []txn.LockInfo
	Transactions []txn.TxnInfo
}

func (m *Manager) answerLeader(encoded []byte) []byte {
	var request readerRequest
	_ = json.Unmarshal(encoded, &request) // askReaders wrote it
	if s := m.find(request.Cancel); s != nil {
		s.Cancel()
	}
	if s := m.find(request.Terminate); s != nil {
		s.Terminate()
	}
	report := readerReport{
		Counts: m.engine.Counters().Take(), Statements: m.statements.Take(),
		Commits: m.counters.commits.Swap(0), SlowQueries: m.counters.slowQueries.Swap(0), Delegated: m.engine.DB().Delegated().Swap(0),
	}
	if request.WantsActivity {
		report.Sessions = map[int32]status{}
		for _, s := range m.list() {
			if now := s.activity.snapshot(); now.isLatest {
				report.Sessions[s.pid] = now
			}
		}
		report.Locks = m.engine.DB().Locks()
		report.Transactions = m.engine.DB().Transactions()
	}
	reply, _ := json.Marshal(report) // it holds nothing that JSON lacks
	return reply
}

// askReaders takes in what the readers have counted, and returns what they say of their sessions.
// An interrupt of the asker, unless that is nil, ends the wait.
func (m *Manager) askReaders(asker *txn.Client, request readerRequest) (all readerActivity) {
	db := m.engine.DB()
	if db.Readers() == nil {
		return all
	}
	if asker == nil {
		asker = db.NewClient(0)
		defer asker.Close()
	}
	var mu sync.Mutex
	var answers []readerActivity
	encoded, _ := json.Marshal(request)
	asker.AskReaders(readers.Sessions, encoded, func(reply []byte) {
		var report readerReport
		_ = json.Unmarshal(reply, &report) // it is empty while the reader starts
		m.engine.Counters().Add(report.Counts)
		m.statements.Add(report.Statements)
		m.counters.commits.Add(report.Commits)
		m.counters.slowQueries.Add(report.SlowQueries)
		db.Delegated().Add(report.Delegated)
		mu.Lock()
		defer mu.Unlock()
		answers = append(answers, report.readerActivity)
	})
	mu.Lock()
	defer mu.Unlock()
	all.Sessions = map[int32]status{}
	for _, answer := range answers {
		maps.Copy(all.Sessions, answer.Sessions)
		all.Locks = append(all.Locks, answer.Locks...)
		all.Transactions = append(all.Transactions, answer.Transactions...)
	}
	return all
}

// CollectFromReaders takes in what they have counted. That is lost with a reader, so it should be called regularly.
func (m *Manager) CollectFromReaders() { m.askReaders(nil, readerRequest{}) }

// readerPoll is what the readers last told one session.
type readerPoll struct {
	statement time.Time // the start of the statement that asked
	readerActivity
}

// pollReaders asks the readers once in each statement.
func (s *Session) pollReaders() *readerActivity {
	if start := s.activity.QueryStart; s.polled.statement != start {
		s.polled = readerPoll{start, s.manager.askReaders(s.client, readerRequest{WantsActivity: true})}
	}
	return &s.polled.readerActivity
}

// PollReaders implements executor.Session.
func (e environment) PollReaders() { e.s.pollReaders() }

// Locks implements admin.Session. A reader's lock that somebody waits for is listed by the SQL leader too.
func (e environment) Locks() []txn.LockInfo {
	remote := e.s.pollReaders().Locks
	all := e.s.manager.engine.DB().Locks()
	own := len(all)
	for _, l := range remote {
		isSame := func(other txn.LockInfo) bool {
			return other.PID == l.PID && other.TableID == l.TableID && other.Mode == l.Mode
		}
		if !slices.ContainsFunc(all[:own], isSame) {
			all = append(all, l)
		}
	}
	return all
}

// Transactions implements admin.Session.
func (e environment) Transactions() []txn.TxnInfo {
	all := slices.Concat(e.s.pollReaders().Transactions, e.s.manager.engine.DB().Transactions())
	slices.SortStableFunc(all, func(a, b txn.TxnInfo) int { return cmp.Compare(a.PID, b.PID) })
	return all
}
