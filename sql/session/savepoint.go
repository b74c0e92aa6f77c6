package session

import (
	"slices"

	"github.com/txdb/txdb/sql/executor"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/session/failover"
)

const (
	// maxSavepoints bounds the savepoints that exist at once.
	maxSavepoints = 1_000_000
	// savepointBytes estimates the memory of each, besides its settings.
	savepointBytes = 256
)

type savepoint struct {
	name string
	work executor.Savepoint
	sessionMark
	readOnly bool
	// totalBytes is the memory of this savepoint and of those before it.
	totalBytes int64
}

func (s *Session) addSavepoint(name string) error {
	if s.tx.block != explicitBlock {
		return errNeedsBlock("SAVEPOINT")
	}
	return s.pushSavepoint(name)
}

func (s *Session) pushSavepoint(name string) error {
	if len(s.tx.savepoints) >= maxSavepoints {
		return pgerr.New(pgerr.ProgramLimitExceeded, "a transaction may have at most %d savepoints at once", maxSavepoints)
	}
	previous := savepoint{sessionMark: s.tx.before}
	if n := len(s.tx.savepoints); n > 0 {
		previous = s.tx.savepoints[n-1]
	}
	totalBytes := previous.totalBytes + savepointBytes
	if s.config.current != previous.config.current {
		totalBytes += s.config.current.Footprint()
	}
	if err := s.savepointMemory.Resize(&s.memory, totalBytes); err != nil {
		return err
	}
	point := savepoint{name: name, work: s.conn.Savepoint(), sessionMark: s.mark(), readOnly: s.tx.readOnly, totalBytes: totalBytes}
	s.tx.savepoints = append(s.tx.savepoints, point)
	return nil
}

// findSavepoint returns the position of the newest savepoint of a name.
func (tx *transaction) findSavepoint(command, name string) (int, error) {
	if tx.block != explicitBlock {
		return 0, errNeedsBlock(command)
	}
	if tx.lost != failover.NotLost {
		return 0, tx.reportLoss()
	}
	for i, point := range slices.Backward(tx.savepoints) {
		if point.name == name {
			return i, nil
		}
	}
	return 0, pgerr.New(pgerr.InvalidSavepointSpecification, `savepoint "%s" does not exist`, name)
}

func (s *Session) releaseSavepoint(name string) error {
	i, err := s.tx.findSavepoint("RELEASE SAVEPOINT", name)
	if err != nil {
		return err
	}
	s.releaseFrom(i)
	return nil
}

// releaseFrom forgets a savepoint and those after it, and keeps their work.
func (s *Session) releaseFrom(i int) {
	s.tx.readOnly = s.tx.savepoints[i].readOnly
	s.tx.savepoints = s.tx.savepoints[:i]
	s.tx.applyModes(s.config.current)
}

func (s *Session) rollbackToSavepoint(name string) error {
	i, err := s.tx.findSavepoint("ROLLBACK TO SAVEPOINT", name)
	if err != nil {
		return err
	}
	s.rollbackTo(i)
	return nil
}

// rollbackTo goes back to a savepoint, which stays.
func (s *Session) rollbackTo(i int) {
	point := s.tx.savepoints[i]
	s.portals.closeSince(point.sessionMark)
	s.conn.RollbackTo(point.work)
	s.tx.savepoints = s.tx.savepoints[:i+1]
	s.tx.failed = false
	s.tx.readOnly = point.readOnly
	s.config.rollBackTo(point.config)
	s.tx.applyModes(s.config.current)
}
