package catalog

import (
	"encoding/binary"
	"encoding/json"
	"fmt"

	"github.com/txdb/txdb/storage/keyspace"
)

const (
	objectRecord   = 'o' // OID → descriptor
	nameRecord     = 'n' // parent, class, name → nothing; makes a second creator of the name wait
	fileNodeRecord = 's' // file node → nothing; its version dates the file node
)

// Record is one stored row of the catalog. A nil Value is a deletion.
type Record struct {
	Key, Value []byte
	// Version is the commit timestamp, or zero while uncommitted.
	Version uint64
}

// envelope holds exactly one object.
type envelope struct {
	Database   *Database   `json:"database,omitempty"`
	Schema     *Schema     `json:"schema,omitempty"`
	Relation   *Relation   `json:"relation,omitempty"`
	Enum       *Enum       `json:"enum,omitempty"`
	Domain     *Domain     `json:"domain,omitempty"`
	Routine    *Routine    `json:"routine,omitempty"`
	Role       *Role       `json:"role,omitempty"`
	Statistics *Statistics `json:"statistics,omitempty"`

	Operator   *Operator   `json:"operator,omitempty"`
	Cast       *Cast       `json:"cast,omitempty"`
	Extension  *Extension  `json:"extension,omitempty"`
	Collation  *Collation  `json:"collation,omitempty"`
	Range      *Range      `json:"range,omitempty"`
	Multirange *Multirange `json:"multirange,omitempty"`

	SearchConfig     *SearchConfig     `json:"search_config,omitempty"`
	SearchDictionary *SearchDictionary `json:"search_dictionary,omitempty"`

	Publication       *Publication       `json:"publication,omitempty"`
	PublicationMember *PublicationMember `json:"publication_member,omitempty"`
	Subscription      *Subscription      `json:"subscription,omitempty"`
}

// ObjectKey returns the key of an object's descriptor.
func ObjectKey(oid OID) []byte {
	return binary.BigEndian.AppendUint32([]byte{keyspace.Catalog, objectRecord}, oid)
}

// FileNodeKey returns the key whose version is when the file node was created.
func FileNodeKey(fileNode uint32) []byte {
	return binary.BigEndian.AppendUint32([]byte{keyspace.Catalog, fileNodeRecord}, fileNode)
}

// Encode returns an object's stored form.
func Encode(object Object) ([]byte, error) {
	var e envelope
	switch o := object.(type) {
	case *Database:
		e.Database = o
	case *Schema:
		e.Schema = o
	case *Relation:
		e.Relation = o
	case *Enum:
		e.Enum = o
	case *Domain:
		e.Domain = o
	case *Routine:
		e.Routine = o
	case *Role:
		e.Role = o
	case *Statistics:
		e.Statistics = o
	case *Operator:
		e.Operator = o
	case *Cast:
		e.Cast = o
	case *Extension:
		e.Extension = o
	case *Collation:
		e.Collation = o
	case *SearchConfig:
		e.SearchConfig = o
	case *SearchDictionary:
		e.SearchDictionary = o
	case *Publication:
		e.Publication = o
	case *PublicationMember:
		e.PublicationMember = o
	case *Subscription:
		e.Subscription = o
	case *Range:
		e.Range = o
	case *Multirange:
		e.Multirange = o
	}
	return json.Marshal(e)
}

func decode(value []byte) (Object, error) {
	var e envelope
	if err := json.Unmarshal(value, &e); err != nil {
		return nil, fmt.Errorf("damaged catalog record: %w", err)
	}
	switch {
	case e.Database != nil:
		return e.Database, e.Database.resolve()
	case e.Publication != nil:
		return e.Publication, nil
	case e.PublicationMember != nil:
		return e.PublicationMember, nil
	case e.Subscription != nil:
		return e.Subscription, nil
	case e.Range != nil:
		return e.Range, nil
	case e.Multirange != nil:
		return e.Multirange, nil
	case e.Collation != nil:
		return e.Collation, e.Collation.resolve()
	case e.SearchConfig != nil:
		return e.SearchConfig, nil
	case e.SearchDictionary != nil:
		return e.SearchDictionary, e.SearchDictionary.resolve()
	case e.Schema != nil:
		return e.Schema, nil
	case e.Relation != nil:
		return e.Relation, nil
	case e.Enum != nil:
		e.Enum.resolve()
		return e.Enum, nil
	case e.Domain != nil:
		return e.Domain, nil
	case e.Routine != nil:
		return e.Routine, nil
	case e.Role != nil:
		return e.Role, nil
	case e.Statistics != nil:
		return e.Statistics, nil
	case e.Operator != nil:
		return e.Operator, nil
	case e.Cast != nil:
		return e.Cast, nil
	case e.Extension != nil:
		return e.Extension, nil
	}
	return nil, fmt.Errorf("catalog record of an unknown kind: %.80s", value)
}

// Class is a kind of name. Names of different classes do not collide.
type Class byte

// The classes of name. Indexes share theirs with relations.
const (
	DatabaseNames   Class = 'd'
	SchemaNames     Class = 'n'
	RelationNames   Class = 'r'
	TypeNames       Class = 't'
	RoutineNames    Class = 'f'
	RoleNames       Class = 'u'
	StatisticsNames Class = 'z'

	ExtensionNames Class = 'x'
	CollationNames Class = 'c'
	// These two are those of text search.
	SearchConfigNames Class = 'F'
	DictionaryNames   Class = 'D'
	OperatorNames     Class = 'o'
	CastNames         Class = 'k'

	PublicationNames  Class = 'p'
	MemberNames       Class = 'm' // of a publication
	SubscriptionNames Class = 's'
)

// Name is a name that an object holds.
type Name struct {
	Parent OID
	Class  Class
	Name   string
}

// Key returns the key that reserves the name.
func (n Name) Key() []byte {
	key := binary.BigEndian.AppendUint32([]byte{keyspace.Catalog, nameRecord}, n.Parent)
	return append(append(key, byte(n.Class)), n.Name...)
}

// Names returns the names that an object holds, each with the OID that it stands for.
func Names(object Object) map[Name]OID {
	if object == nil {
		return nil
	}
	h := object.Head()
	names := make(map[Name]OID, 1)
	class := DatabaseNames
	switch o := object.(type) {
	case *Schema:
		class = SchemaNames
	case UserType:
		class = TypeNames
	case *Routine:
		return map[Name]OID{o.UniqueName(): h.OID}
	case *Operator:
		return map[Name]OID{o.UniqueName(): h.OID}
	case *Cast:
		return map[Name]OID{CastName(h.Parent, o.Source, o.Target): h.OID}
	case *PublicationMember:
		return map[Name]OID{memberName(h.Parent, o.Target): h.OID}
	case *Publication:
		class = PublicationNames
	case *Subscription:
		class = SubscriptionNames
	case *Role:
		class = RoleNames
	case *Statistics:
		class = StatisticsNames
	case *Extension:
		class = ExtensionNames
	case *SearchConfig, *SearchDictionary:
		class = SearchClass(o)
	case *Collation:
		class = CollationNames
	case *Relation:
		class = RelationNames
		for _, ix := range o.Indexes {
			names[Name{h.Parent, class, ix.Name}] = ix.OID
		}
	}
	names[Name{h.Parent, class, h.Name}] = h.OID
	return names
}

// DroppedFileNode returns the file node that the record deletes, if it deletes one.
func (r Record) DroppedFileNode() (fileNode uint32, ok bool) {
	return binary.BigEndian.Uint32(r.Key[2:]), r.Key[1] == fileNodeRecord && r.Value == nil
}

// ObjectOID returns the object whose descriptor the record is, if it is one.
func (r Record) ObjectOID() (oid OID, ok bool) {
	return binary.BigEndian.Uint32(r.Key[2:]), r.Key[1] == objectRecord
}

// Object decodes the record, which must not be a deletion. It returns nil unless that is a descriptor.
func (r Record) Object() (Object, error) {
	if _, isDescriptor := r.ObjectOID(); !isDescriptor {
		return nil, nil
	}
	return decode(r.Value)
}
