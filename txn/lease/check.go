package lease

import (
	"slices"

	"github.com/txdb/txdb/mvcc"
	"github.com/txdb/txdb/sql/pgerr"
)

// Check is a transaction's claim that Token is the latest of the lease Name.
type Check struct {
	Name  string
	Token int64
}

// Checks is the checks of one transaction. The zero value has none.
//
// Manager.Check adds one. Before the transaction commits or is prepared, Manager.Hold
// verifies them all again and keeps them true, until Manager.Unhold when it has ended.
type Checks struct {
	List []Check

	held bool
	// newerThanSnapshot is a check that failed because the grant is newer than the
	// transaction's snapshot. The transaction can then never commit.
	newerThanSnapshot *Check
}

// Check adds a check, and fails unless its token is the lease's latest. It also fails if
// the transaction's oldest snapshot is from before the grant, and so could miss what an
// earlier holder wrote.
func (m *Manager) Check(checks *Checks, check Check, oldestSnapshot mvcc.Timestamp) error {
	if !slices.Contains(checks.List, check) {
		checks.List = append(checks.List, check)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	g, err := m.verify(check)
	if err != nil {
		return err
	}
	if oldestSnapshot < g.snapshot {
		checks.newerThanSnapshot = &check
		return errNewerThanSnapshot(check)
	}
	return nil
}

func errNewerThanSnapshot(check Check) error {
	return pgerr.New(pgerr.SerializationFailure, `could not serialize access due to a concurrent grant of lease "%s"`, check.Name).
		WithDetail("Token %d was granted after this transaction took its snapshot, which may lack the writes of earlier holders.",
			check.Token).
		WithHint("Retry the transaction with the same token.")
}

// verify returns the latest grant, if that has the check's token. m.mu must be held.
func (m *Manager) verify(check Check) (grant, error) {
	g, err := m.load(check.Name)
	switch {
	case err != nil:
		return g, err
	case check.Token > g.token || check.Token <= 0:
		return g, pgerr.New(pgerr.ObjectNotInPrerequisiteState, `token %d of lease "%s" was never granted`, check.Token, check.Name)
	case check.Token < g.token:
		return g, pgerr.New(pgerr.ObjectNotInPrerequisiteState, `token %d of lease "%s" is stale`, check.Token, check.Name).
			WithDetail("Token %d has been granted since.", g.token)
	}
	return g, nil
}

// Hold verifies the checks, and keeps their leases from being granted until Unhold.
func (m *Manager) Hold(checks *Checks) error {
	if len(checks.List) == 0 {
		return nil
	}
	if checks.newerThanSnapshot != nil {
		return errNewerThanSnapshot(*checks.newerThanSnapshot)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, check := range checks.List {
		if _, err := m.verify(check); err != nil {
			return err
		}
	}
	for _, check := range checks.List {
		m.held[check.Name]++
	}
	checks.held = true
	return nil
}

// Unhold undoes Hold, if that was called and succeeded.
func (m *Manager) Unhold(checks *Checks) {
	if !checks.held {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, check := range checks.List {
		m.held[check.Name]--
		if m.held[check.Name] == 0 {
			delete(m.held, check.Name)
		}
	}
	checks.held = false
}
