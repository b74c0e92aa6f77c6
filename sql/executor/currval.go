package executor

import "github.com/txdb/txdb/sql/catalog"

// SequenceValues returns each sequence's currval, which the caller must not
// change, and the sequence that lastval reads.
func (c *Conn) SequenceValues() (current map[catalog.OID]int64, last catalog.OID) {
	return c.current, c.last
}

// RestoreSequenceValues takes over what SequenceValues gave on another Conn. The map must not be nil.
func (c *Conn) RestoreSequenceValues(current map[catalog.OID]int64, last catalog.OID) {
	c.current, c.last = current, last
}
