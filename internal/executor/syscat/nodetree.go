package syscat

import (
	"fmt"

	"github.com/txdb/txdb/internal/sql/catalog"
)

// A pg_node_tree only says where a stored expression is; pg_get_expr prints it.
const nodeTreeFormat = "{%s :object %d :position %d}"

// The kinds of pg_node_tree.
const (
	defaultTree   = "DEFAULT"
	checkTree     = "CHECK"
	keysTree      = "KEYS"
	predicateTree = "PREDICATE"
)

func nodeTree(kind string, object catalog.OID, position int) string {
	return fmt.Sprintf(nodeTreeFormat, kind, object, position)
}
