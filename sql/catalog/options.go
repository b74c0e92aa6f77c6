package catalog

import (
	"strings"

	"github.com/txdb/txdb/sql/types"
)

// The boolean options of a view.
const (
	// SecurityInvoker keeps a view from lending its owner's privileges.
	SecurityInvoker = "security_invoker"
	// SecurityBarrier keeps its readers' conditions from the rows that it leaves out.
	SecurityBarrier = "security_barrier"
)

// Option returns a value from a list of name=value, or "".
func Option(options []string, name string) string {
	for _, option := range options {
		if before, value, _ := strings.Cut(option, "="); before == name {
			return value
		}
	}
	return ""
}

// Has reports whether one of the relation's boolean options is on.
func (r *Relation) Has(option string) bool {
	on, _ := types.ParseBool(Option(r.Options, option))
	return on
}

// ShardKeyOption names the column by which a table's rows are placed.
const ShardKeyOption = "shard_key"

// ShardKey returns the position of the column that ShardKeyOption names, or -1.
func (r *Relation) ShardKey() int {
	if name := Option(r.Options, ShardKeyOption); name != "" {
		return r.ColumnIndex(name)
	}
	return -1
}
