package settings

import (
	"math"
	"time"

	"github.com/txdb/txdb/internal/quota"
	"github.com/txdb/txdb/sql/parser"
)

// Limits holds the settings that bound what clients can make the server hold. Sizes are in bytes.
type Limits struct {
	MaxConnections, MaxPreparedStatements     int
	AuthenticationTimeout, ClientWriteTimeout time.Duration
	MaxMessage                                int64
	QueryMemory, TotalMemory                  int64
	SlotKeepBytes                             int64 // 0 means no limit
	SenderTimeout                             time.Duration
	TempFiles, TotalTempFiles                 int64
	BackgroundWorkers                         bool
}

// The two limits on memory. Zero leaves each to FitMemory.
var (
	QueryMemory = size("txdb.query_memory", "0", BySuperuser, "Most memory for one connection's query, prepared statements and cursors.",
		func(v *Values) *int64 { return &v.QueryMemory })
	TotalMemory = size("txdb.total_memory", "0", ServerStart, "Most memory for the queries of all connections.",
		func(v *Values) *int64 { return &v.TotalMemory })
)

var limitSettings = []*Setting{
	QueryMemory, TotalMemory,
	{
		Name: "max_connections", Default: "1000", Kind: integer(1, 262143), Scope: ServerStart,
		Description: "Most connections at once.",
		apply: func(v *Values, x *value) error {
			v.MaxConnections = int(x.number)
			return nil
		},
	},
	{
		Name: "txdb.background_workers", Default: "on", Kind: boolean, Scope: ServerStart,
		Description: "Whether the server runs its background jobs in SQL.",
		apply:       flag("on", func(v *Values) *bool { return &v.BackgroundWorkers }),
	},
	{
		Name: "authentication_timeout", Default: "1min", Kind: Kind{Type: "integer", Unit: "s", Min: 1, Max: 600}, Scope: ServerStart,
		Description: "Longest time for a client to log in.",
		apply: func(v *Values, x *value) error {
			v.AuthenticationTimeout = time.Duration(x.number) * time.Second
			return nil
		},
	},
	{
		Name: "txdb.client_write_timeout", Default: "10min", Kind: milliseconds, Scope: ServerStart,
		Description: "Longest wait for a client to read what it was sent.",
		apply: func(v *Values, x *value) error {
			v.ClientWriteTimeout = time.Duration(x.number) * time.Millisecond
			return nil
		},
	},
	{
		Name: "txdb.max_prepared_statements", Default: "50000", Kind: integer(0, math.MaxInt32), Scope: BySuperuser,
		Description: "Most prepared statements of one connection.",
		apply: func(v *Values, x *value) error {
			v.MaxPreparedStatements = int(x.number)
			return nil
		},
	},
	{
		Name: "txdb.max_message_size", Default: "256MB", Kind: Kind{Type: "integer", Unit: "kB", Min: 64, Max: parser.MaxQueryBytes >> 10},
		Scope:       ServerStart,
		Description: "Largest message from a client.",
		apply:       kilobytes(func(v *Values) *int64 { return &v.MaxMessage }),
	},
	{
		Name: "temp_file_limit", Default: "16GB", Kind: memory("kB", -1), Scope: BySuperuser,
		Description: "Most temporary disk for one connection; -1 for no limit.",
		apply:       kilobytes(func(v *Values) *int64 { return &v.TempFiles }),
	},
	size("txdb.total_temp_files", "64GB", ServerStart, "Most temporary disk for all connections.",
		func(v *Values) *int64 { return &v.TotalTempFiles }),
}

func size(name, initial string, scope Scope, description string, field func(*Values) *int64) *Setting {
	return &Setting{
		Name: name, Default: initial, Kind: memory("kB", 0), Scope: scope,
		Description: description,
		apply:       kilobytes(field),
	}
}

// kilobytes takes a negative size for no limit.
func kilobytes(field func(*Values) *int64) func(*Values, *value) error {
	return func(v *Values, x *value) error {
		*field(v) = int64(x.number) << 10
		if x.number < 0 {
			*field(v) = math.MaxInt64
		}
		return nil
	}
}

const (
	minTotalMemory = 64 << 20
	maxTotalMemory = 8 << 30
	maxQueryMemory = 1 << 30
)

// FitMemory returns a server's values with the limits on memory that nobody set
// chosen to suit the machine. Half of what the caches leave is kept back, for
// garbage and for what is not counted.
func (v *Values) FitMemory(cacheBytes int64) *Values {
	c := v.Copy()
	choose := func(s *Setting, current, bytes int64) {
		if current == 0 {
			_ = c.assign(s, formatNumber(float64(bytes>>20))+"MB") // in range
			c.values[s.index].chosen = false
		}
	}
	choose(TotalMemory, c.TotalMemory, min(maxTotalMemory, max(minTotalMemory, (quota.Available()-cacheBytes)/2)))
	choose(QueryMemory, c.QueryMemory, min(maxQueryMemory, c.TotalMemory/4*3))
	return c
}
