package escrow

import "slices"

// last returns the row's present state, which is zero before its first reservation.
func (r *Row) last() step {
	if len(r.steps) == 0 {
		return step{}
	}
	return r.steps[len(r.steps)-1]
}

// replaceRange tells the account that the row's outcomes are no longer the given ones.
func (r *Row) replaceRange(before Range) {
	last := r.last()
	a := r.account
	a.mu.Lock()
	defer a.mu.Unlock()
	a.pending = a.pending.minus(before).Plus(last.outcomes())
}

// Sum returns all that the transaction has reserved in the row.
func (r *Row) Sum() Delta { return r.last().sum }

// SumBefore returns what the statements before the given one have reserved, and false if they have not.
func (r *Row) SumBefore(statement uint32) (Delta, bool) {
	for _, s := range slices.Backward(r.steps) {
		if s.Statement < statement {
			return s.sum, true
		}
	}
	return nil, false
}

// Statement returns the last one to have reserved in the row.
func (r *Row) Statement() uint32 { return r.last().Statement }

// Written reports whether the transaction has written the row since, so that its commit has nothing to add.
func (r *Row) Written() bool { return r.last().written }

// Load makes sure that Newest has an answer.
func (r *Row) Load(read func() (Version, error)) error {
	r.account.mu.Lock()
	defer r.account.mu.Unlock()
	return r.account.load(read)
}

// Newest returns the row's newest committed version.
func (r *Row) Newest() Version {
	r.account.mu.Lock()
	defer r.account.mu.Unlock()
	return r.account.newest
}

// BeginCommit waits for any other commit of the row, so that Newest stays so until EndCommit.
// A transaction begins its rows by rising key.
func (r *Row) BeginCommit() { r.account.committing.Lock() }

// EndCommit lets the next commit go on.
func (r *Row) EndCommit() { r.account.committing.Unlock() }

// Committed replaces the row's reservations by the version that has them in it. That is one
// step, so that no request finds them counted twice, or not at all.
func (r *Row) Committed(version Version) {
	last := &r.steps[len(r.steps)-1]
	a := r.account
	a.mu.Lock()
	defer a.mu.Unlock()
	a.newest = version
	a.pending = a.pending.minus(last.outcomes())
	*last = step{Position: last.Position, written: true, bytes: last.bytes}
}
