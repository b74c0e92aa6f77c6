package executor

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/pgerr"
)

// PreparedNote returns what is stored with a transaction that the connection prepares:
// the name of its database, a NUL, and its owner's OID.
func (c *Conn) PreparedNote() []byte {
	return fmt.Appendf(nil, "%s\x00%d", c.Database(), c.Catalog().User.OID)
}

// ReadPreparedNote undoes PreparedNote. A note without an owner is the superuser's.
func ReadPreparedNote(note []byte) (database string, owner catalog.OID) {
	database, digits, _ := strings.Cut(string(note), "\x00")
	if oid, err := strconv.ParseUint(digits, 10, 32); err == nil {
		return database, catalog.OID(oid)
	}
	return database, catalog.Superuser
}

func (c *Conn) requireNoPrepared(database catalog.OID) error {
	object := c.Catalog().Object(database)
	if object == nil { // it has just been dropped, which the caller will find
		return nil
	}
	name := object.Head().Name
	for _, p := range c.engine.db.Prepared() {
		if preparedIn, _ := ReadPreparedNote(p.Note); preparedIn == name {
			return pgerr.New(pgerr.ObjectInUse, `database "%s" is being used by prepared transactions`, name).
				WithHint("End them first. pg_prepared_xacts lists them.")
		}
	}
	return nil
}
