package builtins

import (
	"strings"

	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
)

// maxTemplate is the most bytes in a template.
const maxTemplate = 1 << 20

type cacheEntry[T any] struct {
	source   string
	compiled T
}

// cached returns the compiled form of a template or jsonpath. A call site keeps the last one that it compiled.
func cached[T any](c *function.Call, source string, compile func(string) (T, error)) (T, error) {
	if entry, ok := c.Cache.(*cacheEntry[T]); ok && entry.source == source {
		return entry.compiled, nil
	} else if len(source) > maxTemplate {
		return *new(T), pgerr.New(pgerr.ProgramLimitExceeded, "a pattern or template may have at most %d bytes", maxTemplate)
	}
	source = strings.Clone(source) // the cache outlives the row
	compiled, err := compile(source)
	if err == nil {
		c.Cache = &cacheEntry[T]{source, compiled}
	}
	return compiled, err
}
