package txn

import "github.com/txdb/txdb/txn/delegate"

// Delegation is what the caller of a scan would have another node do with the rows of
// a shard that is there. See package delegate.
type Delegation interface {
	// Fragment returns the encoded delegate.PushdownFilter for the next piece.
	Fragment() []byte
	// Merge takes the filter's Summary of a piece, unless that is empty.
	Merge(summary []byte) error
}

// canDelegate reports whether the next piece of a scan can be read where its shard is.
// That needs a scan that reads nothing but committed rows at its snapshot.
func (s *scan) canDelegate(c *shardCursor) bool {
	if c.delegation == nil || s.view.RecordsRows() || !c.part.Versions.Disk().Distant() || c.part.Versions.HasDoubtsIn(c.rest) {
		return false
	}
	use := s.view.txn.findRelation(c.rest.Start)
	return s.reader.At == s.view.snapshot && (use == nil || use.writes == 0)
}

// tryDelegate fills c.rows from another node, and returns the last key read there. If
// that node fails, handled is false and the piece must be read in the ordinary way.
// That also is how an error in the statement, such as a division by zero, is raised.
func (s *scan) tryDelegate(c *shardCursor, size int) (last []byte, handled bool, err error) {
	t := s.view.txn
	if err := t.client.Interrupted(); err != nil {
		return nil, true, err
	}
	piece := delegate.Piece{Span: c.rest, Snapshot: s.reader.At, Spills: t.db.spills, Limit: size, Fragment: c.delegation.Fragment()}
	result, remoteErr := delegate.Send(c.part.Versions.Disk(), piece)
	if remoteErr != nil {
		return nil, false, nil
	}
	t.db.delegatedPieces.Add(1)
	c.rows = result.Rows
	if len(result.Summary) > 0 {
		err = c.delegation.Merge(result.Summary)
	}
	return result.Last, true, err
}
