package constraint

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/types"
)

// exists reports whether a row of in holds the event's key, and locks that row against deletion.
func (c *check) exists(in, from *side, newest bool) (bool, error) {
	q := c.probe(in, from)
	q.Values = c.Values[:len(in.columns)]
	q.Newest = newest
	rows, err := c.conn.Query(q)
	return len(rows) > 0, err
}

// probe returns the query of exists, without its values.
func (c *check) probe(in, from *side) Query {
	if slices.ContainsFunc(c.Values, types.Value.IsNull) { // a NULL changes the text
		return c.formatProbe(in, from)
	}
	cache := c.probes
	if cache.catalog != in.catalog {
		cache.catalog = in.catalog
		cache.queries = map[probeKind]Query{}
	}
	kind := probeKind{key: c.key, inParent: in == &c.parent, fromParent: from == &c.parent}
	q, cached := cache.queries[kind]
	if !cached {
		q = c.formatProbe(in, from)
		cache.queries[kind] = q
	}
	return q
}

func (c *check) formatProbe(in, from *side) Query {
	sql := fmt.Sprintf("SELECT FROM %s WHERE %s LIMIT 1 FOR KEY SHARE", in.name(), c.matching(in, from))
	return Query{SQL: sql, Types: from.types()}
}

// probeCache keeps the queries that look for a key, which cost more to format than to run.
type probeCache struct {
	catalog *catalog.Path // that they were made under
	queries map[probeKind]Query
}

type probeKind struct {
	key                  *catalog.ForeignKey
	inParent, fromParent bool
}

// foundParents holds the key of each foreign key's last event, if that found and locked its parent while events were being run.
type foundParents map[catalog.OID][]byte

func (f foundParents) has(constraint catalog.OID, key []byte) bool {
	last, found := f[constraint]
	return found && bytes.Equal(last, key)
}

func (f foundParents) add(constraint catalog.OID, key []byte) {
	f[constraint] = append(f[constraint][:0], key...)
}
