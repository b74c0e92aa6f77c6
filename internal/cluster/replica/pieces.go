package replica

// A large batch goes into the log as consecutive writes that each hold a piece of it:
// epoch(8) seq(8) 0(1) the batch's length(varint) piece. A store keeps the pieces as records,
// where no reader looks, until the last turns them into the batch. So the batch applies
// at once or not at all, and a snapshot or a restart in between loses nothing.

import (
	"encoding/binary"
	"errors"

	"github.com/txdb/txdb/storage"
)

// A piece is a storage.ReplicaRecord, whose name is a prefix and its offset.
const (
	firstPieceName = "p"
	endOfPieces    = "q"
)

// NewPiece returns a write that holds the next piece of an encoded batch of the given length.
func NewPiece(at Position, piece []byte, total int) Write {
	w := append(NewWrite(at), 0)
	w = binary.AppendUvarint(w, uint64(total))
	return append(w, piece...)
}

// IsPiece reports whether the write holds a piece of a batch.
func (w Write) IsPiece() bool { return len(w) > writeHeaderBytes && w[writeHeaderBytes] == 0 }

// piece returns nil unless the write holds one.
func (w Write) piece() (piece []byte, total int) {
	if !w.IsPiece() {
		return nil, 0
	}
	rest := w[writeHeaderBytes+1:]
	length, n := binary.Uvarint(rest)
	return rest[max(n, 0):], int(length)
}

func keepPiece(b storage.Batch, piece []byte, next *Applied) {
	name := binary.BigEndian.AppendUint64([]byte(firstPieceName), uint64(next.PieceBytes))
	b.Put(storage.Record{Kind: storage.ReplicaRecord, Name: string(name), Value: piece})
	next.PieceBytes += len(piece)
}

func dropPieces(b storage.Batch, next *Applied) {
	if next.PieceBytes > 0 {
		b.DeleteRecords(storage.ReplicaRecord, firstPieceName, endOfPieces)
		next.PieceBytes = 0
	}
}

// joinPieces returns the batch that the stored pieces and the last one make up.
func (r *Replica) joinPieces(last []byte, total int) storage.Batch {
	const room = 4 << 10 // for the records that are applied with it, so that it is not copied to grow
	changes := make([]byte, 0, total+room)
	err := r.store.VisitRange(storage.ReplicaRecord, firstPieceName, endOfPieces, func(piece storage.Record) {
		changes = append(changes, piece.Value...)
	})
	r.set.stopOnError(err)
	changes = append(changes, last...)
	if len(changes) != total {
		r.set.stopOnError(errors.New("the pieces of a large write do not add up"))
	}
	return r.store.BatchOf(changes)
}
