// Package catalog describes databases, schemas, relations, types, routines and roles.
//
// Descriptors are JSON rows on shard 0, so DDL is transactional. A descriptor
// is immutable once it is in a Snapshot; a change clones it. The package does
// no I/O: the executor writes the Records that it produces and feeds committed
// ones back to Snapshot.Apply.
package catalog

import (
	"github.com/txdb/txdb/sql/acl"
	"github.com/txdb/txdb/sql/locale"
	"github.com/txdb/txdb/sql/types"
)

// OID identifies an object across all databases.
type OID = uint32

// Objects that every server has. The numbers are PostgreSQL's where it fixes them.
const (
	PostgresDatabase  OID = 5
	PgCatalog         OID = 11
	PublicSchema      OID = 2200
	InformationSchema OID = 13000
	FirstUserOID      OID = 16384
)

// Header is what all objects have in common.
type Header struct {
	OID     OID    `json:"oid"`
	Parent  OID    `json:"parent,omitempty"` // the schema, or a schema's database
	Name    string `json:"name"`
	Comment string `json:"comment,omitempty"`
	Owner   OID    `json:"owner,omitempty"`
	// ACL is nil until something is granted or revoked.
	ACL acl.List `json:"acl,omitzero"`
}

// Head returns the header of the object that embeds it.
func (h *Header) Head() *Header { return h }

// Object is a *Database, *Schema, *Relation, UserType, *Routine, *Operator, *Cast, *Extension or *Role.
type Object interface{ Head() *Header }

// Database is a set of schemas.
type Database struct {
	Header
	Locale   DatabaseLocale `json:"locale,omitzero"`
	Defaults []DefaultACL   `json:"defaults,omitempty"`
	// Settings holds name=value for the connections of each role, and under zero for all.
	Settings map[OID][]string `json:"settings,omitempty"`

	collation *locale.Collation
}

// Schema is a namespace. A temporary one belongs to one connection.
type Schema struct {
	Header
	Temporary bool         `json:"temporary,omitempty"`
	Defaults  []DefaultACL `json:"defaults,omitempty"`
}

// Enum is an enumerated type.
type Enum struct {
	Header
	ArrayOID OID         `json:"array_oid"`
	Labels   []EnumLabel `json:"labels"`

	resolved *types.Type
}

// EnumLabel is one value of an enum. Rows store Order, so it never changes.
type EnumLabel struct {
	OID   OID     `json:"oid"`
	Label string  `json:"label"`
	Order float64 `json:"order"`
}

func (e *Enum) links() (parts, references []OID) { return []OID{e.ArrayOID}, nil }

func (e *Enum) build(*Snapshot) *types.Type { return e.resolved }

func (e *Enum) resolve() {
	labels := make([]types.EnumLabel, len(e.Labels))
	for i, l := range e.Labels {
		labels[i] = types.EnumLabel{OID: l.OID, Label: l.Label, Order: l.Order}
	}
	e.resolved = types.NewEnum(e.OID, e.ArrayOID, e.Name, labels)
}
