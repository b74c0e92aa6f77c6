package feed

import (
	"encoding/binary"
	"errors"

	"google.golang.org/protobuf/encoding/protowire"
)

// Kind says what a Change is, and what its fields hold. The values are part of the data format.
type Kind byte

// The kinds. But for Catalog, the layers above give the bytes their meaning.
const (
	Insert      Kind = 'I' // Object is the table, and New the row
	Update      Kind = 'U' // the same, and Old is the earlier row if a consumer may need it
	Delete      Kind = 'D' // Object is the table, and Old the row
	Truncate    Kind = 'T' // Object has the options, and New the tables
	Message     Kind = 'M' // Object is the database, Old the prefix and New the content
	LoneMessage Kind = 'L' // a Message that belongs to no transaction of a client
	Catalog     Kind = 'C' // Old is the key, and New its value, which is empty for a deletion
)

// Change is one thing that a transaction has done.
type Change struct {
	Kind     Kind
	Object   uint32
	Old, New []byte
}

func (c Change) append(dst []byte) []byte {
	dst = binary.BigEndian.AppendUint32(append(dst, byte(c.Kind)), c.Object)
	return protowire.AppendBytes(protowire.AppendBytes(dst, c.Old), c.New)
}

var errDamaged = errors.New("a stored change is damaged")

// visitChanges decodes what append has encoded.
func visitChanges(encoded []byte, visit func(Change) error) error {
	const headerLen = 5
	for len(encoded) > headerLen {
		c := Change{Kind: Kind(encoded[0]), Object: binary.BigEndian.Uint32(encoded[1:])}
		encoded = encoded[headerLen:]
		for _, field := range [...]*[]byte{&c.Old, &c.New} {
			value, n := protowire.ConsumeBytes(encoded)
			if n < 0 {
				return errDamaged
			}
			*field = value
			encoded = encoded[n:]
		}
		if err := visit(c); err != nil {
			return err
		}
	}
	if len(encoded) > 0 {
		return errDamaged
	}
	return nil
}
