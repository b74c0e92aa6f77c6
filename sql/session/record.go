package session

import (
	"encoding/binary"
	"encoding/json"
	"time"

	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/mysql"
)

// A session's portable state is a set of records. A record's key is its kind
// and a name. Its value is a text, which needs no decoding, and then JSON.
const (
	factsRecord     = 'f'
	initialRecord   = 'i' // settings.Choices
	settingsRecord  = 's' // settings.Choices, as committed
	reportedRecord  = 'r' // the text of each reported setting, as the client has it
	residueRecord   = 'c'
	statementRecord = 'p' // the text and a statementInfo
	variableRecord  = 'v' // of MySQL's dialect: the text and its type's OID
	preparedRecord  = 'm' // of MySQL's dialect: the text
)

func recordKey(kind byte, name string) string { return string(rune(kind)) + name }

// facts are what a gateway must know of a session, and some small things to carry.
type facts struct {
	Started  time.Time
	Database catalog.OID
	Pins     pins
	// RoleUnconfirmed says that a read-only image, whose grants may be old, let it change its role.
	RoleUnconfirmed bool `json:",omitempty"`

	// These are as of the last ReadyForQuery.
	MySQL, Autocommit bool
	// ControlPortal says that a portal may hold a statement that ends the transaction.
	ControlPortal                         bool
	IdleTimeout, IdleInTransactionTimeout time.Duration
}

// residue is what ordinary statements leave behind.
type residue struct {
	Currval            map[catalog.OID]int64 `json:",omitempty"`
	Lastval            catalog.OID           `json:",omitempty"`
	InsertID, RowCount int64                 `json:",omitempty"`
	NextModes          []mysql.Setting       `json:",omitempty"`
}

// statementInfo is what the client was told of a prepared statement, and how to prepare it again.
type statementInfo struct {
	Params                           []uint32     `json:",omitempty"`
	Columns                          []columnInfo `json:",omitempty"`
	ReturnsRows, Own, MySQL, FromSQL bool         `json:",omitempty"`
	Prepared                         time.Time    `json:",omitzero"`
}

type columnInfo struct {
	Name   string
	Type   uint32
	Typmod int32
}

const lengthBytes = 4

func appendField(buf []byte, field string) []byte {
	return append(binary.BigEndian.AppendUint32(buf, uint32(len(field))), field...)
}

// cutField undoes appendField.
func cutField(data string) (field, rest string, ok bool) {
	if len(data) < lengthBytes {
		return "", "", false
	}
	length, data := int(binary.BigEndian.Uint32([]byte(data[:lengthBytes]))), data[lengthBytes:]
	if length > len(data) {
		return "", "", false
	}
	return data[:length], data[length:], true
}

// appendRecord adds a change that sets a record.
func appendRecord(buf []byte, key, text string, info any) []byte {
	encoded, err := json.Marshal(info)
	if err != nil {
		panic(err) // the types are plain data
	}
	buf = binary.BigEndian.AppendUint32(appendField(buf, key), uint32(lengthBytes+len(text)+len(encoded)))
	return append(appendField(buf, text), encoded...)
}

// appendRemoval adds a change that removes a record.
func appendRemoval(buf []byte, key string) []byte { return appendField(appendField(buf, key), "") }

func decodeRecord(value string, info any) (text string, err error) {
	text, encoded, _ := cutField(value) // JSON refuses what is left of a bad one
	return text, json.Unmarshal([]byte(encoded), info)
}
