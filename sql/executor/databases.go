package executor

import (
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/pgerr"
)

// addConnection counts a connection to a database.
func (e *Engine) addConnection(name string) (catalog.OID, error) {
	e.connMu.Lock()
	defer e.connMu.Unlock()
	oid := e.catalog.Load().Find(catalog.Name{Class: catalog.DatabaseNames, Name: name})
	if oid == 0 || e.blocked[oid] {
		return 0, pgerr.New(pgerr.InvalidCatalogName, `database "%s" does not exist`, name)
	}
	e.connections[oid]++
	return oid, nil
}

func (e *Engine) removeConnection(database catalog.OID) {
	e.connMu.Lock()
	defer e.connMu.Unlock()
	e.connections[database]--
	if e.connections[database] == 0 {
		delete(e.connections, database)
	}
}

// blockIfUnused keeps new connections out of a database if it has none, and returns how many it has.
func (e *Engine) blockIfUnused(database catalog.OID) int {
	e.connMu.Lock()
	defer e.connMu.Unlock()
	if e.connections[database] == 0 {
		e.blocked[database] = true
	}
	return e.connections[database]
}

func (e *Engine) unblock(database catalog.OID) {
	e.connMu.Lock()
	defer e.connMu.Unlock()
	delete(e.blocked, database)
}
