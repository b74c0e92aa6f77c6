// Package registry lists everything that is compiled in and that SQL can name: types,
// functions, operators, casts and system tables.
package registry

import (
	"github.com/txdb/txdb/sql/admin"
	"github.com/txdb/txdb/sql/builtins"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/executor"
	"github.com/txdb/txdb/sql/extension"
	"github.com/txdb/txdb/sql/saga"
	"github.com/txdb/txdb/sql/session/mysqlstate"
	"github.com/txdb/txdb/sql/subscriber"
	"github.com/txdb/txdb/sql/syscat"
)

// Build returns a new, full registry. Any number of servers may share it.
func Build() *catalog.Registry {
	r := catalog.NewRegistry()
	builtins.Register(r.Registry)
	extension.Register(r.Registry)
	executor.Register(r.Registry)
	mysqlstate.Register(r.Registry)
	admin.Register(r)
	saga.Register(r)
	syscat.Register(r)
	subscriber.Register(r)
	return r
}
