package quota

// Claim is the bytes that one thing holds until it releases them. The zero value holds none.
type Claim struct {
	account *Account
	bytes   int64
}

// Resize makes the claim hold that many bytes, or leaves it as it was.
func (c *Claim) Resize(a *Account, bytes int64) error {
	if a == nil || bytes == c.bytes {
		return nil
	}
	if err := a.add(bytes - c.bytes); err != nil {
		return err
	}
	*c = Claim{account: a, bytes: bytes}
	return nil
}

// slack is how far Cover lets a claim fall behind.
const slack = 16 << 10

// Cover is Resize for something that grows by small steps. It does nothing until the
// claim has fallen behind by slack, so most calls cost one comparison.
func (c *Claim) Cover(a *Account, bytes int64) error {
	if bytes < c.bytes+slack {
		return nil
	}
	return c.Resize(a, bytes)
}

// Bytes returns how many the claim holds.
func (c *Claim) Bytes() int64 { return c.bytes }

// Release gives the bytes back.
func (c *Claim) Release() {
	if c.bytes != 0 {
		_ = c.Resize(c.account, 0) // shrinking is never refused
	}
}

// Scratch is the bytes that one thing holds until the statement ends.
type Scratch struct {
	bytes     int64
	statement uint64 // the Account.statement in which they were claimed
}

// Resize makes the scratch hold that many bytes, or leaves it as it was.
func (s *Scratch) Resize(a *Account, bytes int64) error {
	if a == nil {
		return nil
	}
	if s.statement != a.statement {
		*s = Scratch{statement: a.statement}
	}
	if err := a.Take(bytes - s.bytes); err != nil {
		return err
	}
	s.bytes = bytes
	return nil
}

// Take claims more bytes until the statement ends.
func (a *Account) Take(bytes int64) error {
	if a == nil {
		return nil
	}
	if err := a.add(bytes); err != nil {
		return err
	}
	a.scratch += bytes
	return nil
}

// StatementBytes returns how much is claimed until the statement ends.
func (a *Account) StatementBytes() int64 { return a.scratch }

// Keep moves what is claimed until the statement ends to a claim, which is left
// holding at least that much.
func (a *Account) Keep(c *Claim) {
	bytes := max(c.bytes, a.scratch)
	a.scratch -= bytes - c.bytes
	*c = Claim{account: a, bytes: bytes}
	a.EndStatement()
}

// EndStatement gives back all that was claimed by Take or by a Scratch.
func (a *Account) EndStatement() {
	if a.scratch != 0 {
		_ = a.add(-a.scratch) // shrinking is never refused
	}
	a.scratch = 0
	a.statements++
	a.statement = a.statements
}

// Outer is what a statement has claimed while another runs within it.
type Outer struct {
	scratch   int64
	statement uint64
}

// BeginNested starts a statement within the present one, whose claims stay.
func (a *Account) BeginNested() Outer {
	outer := Outer{a.scratch, a.statement}
	a.scratch = 0
	a.EndStatement()
	return outer
}

// EndNested ends the statement that BeginNested started.
func (a *Account) EndNested(outer Outer) {
	a.EndStatement()
	a.scratch = outer.scratch
	a.statement = outer.statement
}
