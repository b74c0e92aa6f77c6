// Package keyspace is the one definition of how a store's keys are divided. It is
// internal to txdb, and imports nothing of it, so that any layer can build keys.
//
// The first byte of a key says what it is:
//
//	first byte  followed by                          versioned  kept on
//	0x00        a storage.Kind and a name            no         any shard, mostly shard 0
//	0x01        a catalog record's type and key      yes        shard 0
//	0x02        a relation's id (4) and key columns  yes        the shard of the key's place
//	0x03        a section (4) of the change feed     yes        the shard of the key's place
//
// A relation is a table or an index. Its id is big-endian and is never used again
// once the relation is dropped. A table gets a new id when it is truncated or
// rewritten, as it gets a new relfilenode in PostgreSQL. A database's sagas are
// a relation too, with the database's OID as its id.
package keyspace

import "encoding/binary"

// The first bytes of keys. They are part of the data format.
const (
	// Records starts the keys of unversioned bookkeeping records.
	Records = 0x00
	// Catalog starts the keys of the SQL catalog. They take no part in SSI, and are
	// always written by the rules of read committed.
	Catalog = 0x01
	// Relations starts the keys of rows and index entries.
	Relations = 0x02
	// Feed starts the keys of the change feed. Each has one version, which no transaction reads.
	Feed = 0x03
)

// RelationPrefixLen is the length of the prefix that all keys of one relation share:
// the byte Relations and the relation's id.
const RelationPrefixLen = 5

// AppendRelationPrefix appends the prefix of the relation with the given id.
func AppendRelationPrefix(dst []byte, id uint32) []byte {
	return binary.BigEndian.AppendUint32(append(dst, Relations), id)
}

// RelationOf returns the prefix of the relation that key belongs to.
// A key that is shorter than a prefix is returned whole.
func RelationOf[K ~string | ~[]byte](key K) K { return key[:min(len(key), RelationPrefixLen)] }

// IsCatalog reports whether a key, which must not be empty, belongs to the catalog.
func IsCatalog(key []byte) bool { return key[0] == Catalog }
