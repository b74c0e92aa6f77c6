package session

import (
	"encoding/binary"
	"hash/maphash"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/internal/quota"
	"github.com/txdb/txdb/sql/executor"
	"github.com/txdb/txdb/sql/parser"
	"github.com/txdb/txdb/sql/types"
)

const (
	maxCachedText    = 8 << 10   // of one query
	maxCachedBytes   = 256 << 10 // of all keys
	maxCachedEntries = 512
	literalBytes     = 32 // in a template
)

// planCache spares repeated queries the parser and the planner. It serves
// unnamed statements by their text, and simple queries by their shape, which is
// the text without its literals. It never
// sees MySQL's dialect, where the same text can mean something else.
//
// A query gets in the second time that it is seen, so that one-off queries cost only a
// hash. The cache is emptied when it is full, and whenever the catalog or a
// setting changes, as literals and the inferred types of parameters may then
// mean something else. A statement whose literals read the clock never gets in.
type planCache struct {
	s *Session

	templates map[string]*template  // by shape
	simple    map[string]*statement // by shape and fixed literals
	unnamed   map[string]*statement // by parameter types and text
	bytes     int                   // of the keys
	// held is the memory of the entries, which is taken from share.
	held  int64
	share *quota.Share

	// The entries were made under these.
	version  uint64
	settings *executor.Settings

	recent [256]uint64 // hashes of recent keys

	// These are reused from query to query.
	shape      parser.Shape
	key        []byte
	parameters []types.Value
}

// template says how the queries of one shape are cached.
type template struct {
	usable bool
	slots  []parser.Slot // literals that become parameters
	fixed  []int         // all other literals, which join the key
}

var recentSeed = maphash.MakeSeed()

func (c *planCache) clear() {
	c.templates = nil
	c.simple = nil
	c.unnamed = nil
	c.bytes = 0
	c.share.Add(-c.held)
	c.held = 0
}

// seenBefore reports whether a key was seen lately, and remembers it.
func (c *planCache) seenBefore(key []byte) bool {
	hash := maphash.Bytes(recentSeed, key)
	// Two slots a bucket, so that a pair of alternating keys cannot evict each other.
	bucket := c.recent[hash%uint64(len(c.recent))&^1:][:2]
	if bucket[0] == hash || bucket[1] == hash {
		return true
	}
	bucket[0], bucket[1] = hash, bucket[0]
	return false
}

// makeRoom must precede adding a key to any of the maps, and reports whether it may be
// added. size estimates the entry's memory.
func (c *planCache) makeRoom(key []byte, size int64) bool {
	if c.bytes+len(key) > maxCachedBytes || len(c.templates)+len(c.simple)+len(c.unnamed) >= maxCachedEntries {
		c.clear()
	}
	size += int64(len(key))
	if !c.share.Take(size) {
		c.clear()
		return false
	}
	if c.templates == nil {
		c.templates = map[string]*template{}
		c.simple = map[string]*statement{}
		c.unnamed = map[string]*statement{}
	}
	c.bytes += len(key)
	c.held += size
	return true
}

// planBytes estimates the memory of the statement that has just been prepared from sql.
func (c *planCache) planBytes(sql string) int64 {
	return statementBytes + max(parser.Footprint(sql), c.s.memory.StatementBytes())
}

// clearIfStale empties a stale cache, and reports whether it was.
func (c *planCache) clearIfStale() bool {
	version := c.s.conn.SchemaVersion()
	if c.version == version && c.settings == c.s.config.current.Planner {
		return false
	}
	c.clear()
	c.version = version
	c.settings = c.s.config.current.Planner
	return true
}

func cacheable(node *pg.Node) bool {
	switch node.GetNode().(type) {
	case *pg.Node_SelectStmt, *pg.Node_InsertStmt, *pg.Node_UpdateStmt, *pg.Node_DeleteStmt, *pg.Node_MergeStmt,
		*pg.Node_TransactionStmt, *pg.Node_VariableSetStmt, *pg.Node_VariableShowStmt, *pg.Node_FetchStmt, *pg.Node_ExecuteStmt:
		return true
	}
	return false
}

func (stmt *statement) readsClock() bool { return stmt.plan != nil && stmt.plan.ReadsClock() }

// parse is Session.parse for unnamed statements.
func (c *planCache) parse(sql string, oids []uint32) (*statement, error) {
	if len(sql)+4*len(oids) > maxCachedText || c.s.config.current.MySQL {
		return c.s.parse(sql, oids)
	}
	c.s.ensureTransaction()
	c.clearIfStale()
	c.key = binary.AppendUvarint(c.key[:0], uint64(len(oids)))
	for _, oid := range oids {
		c.key = binary.BigEndian.AppendUint32(c.key, oid)
	}
	c.key = append(c.key, sql...)
	if stmt := c.unnamed[string(c.key)]; stmt != nil {
		return stmt, c.s.admit(stmt.node)
	}
	stmt, err := c.s.parse(sql, oids)
	if err != nil || c.s.tx.failed || !cacheable(stmt.node) || stmt.readsClock() {
		return stmt, err
	}
	if c.s.memory.StatementBytes() < executor.LargeStatement && c.seenBefore(c.key) && c.makeRoom(c.key, c.planBytes(sql)) {
		c.unnamed[string(c.key)] = stmt
	}
	return stmt, nil
}

// start starts a simple query from the cache. It returns no statement if
// the query must take the ordinary path, which also words any error that the
// attempt met. The run is nil for the session's own statements.
func (c *planCache) start(sql string) (*statement, *executor.Run, error) {
	if len(sql) > maxCachedText || c.s.tx.failed || c.s.remote.atStandby() || parser.CheckText(sql) != nil {
		return nil, nil, nil
	}
	if scanned := c.shape.Scan(sql); !scanned {
		return nil, nil, nil
	}
	if err := c.s.admit(nil); err != nil {
		return nil, nil, err
	}
	c.clearIfStale()
	t := c.template(sql)
	if t == nil || !t.usable {
		return nil, nil, nil
	}
	stmt := c.instance(sql, t)
	if stmt == nil || stmt.runBySession {
		return stmt, nil, nil
	}
	if !c.bindLiterals(stmt, t) {
		return nil, nil, nil
	}
	run, err := c.s.start(stmt, c.parameters)
	// The catalog may have changed while the statement waited for its locks.
	wasStale := c.clearIfStale()
	if wasStale && (err == nil || fromAnalysis(err)) {
		if err == nil {
			run.Close()
		}
		return nil, nil, nil
	}
	if len(t.slots) > 0 {
		c.s.source = "" // offsets point into the query that was cached
	}
	return stmt, run, err
}

func (c *planCache) template(sql string) *template {
	t := c.templates[string(c.shape.Key)]
	if t != nil || !c.seenBefore(c.shape.Key) {
		return t
	}
	parsed, err := parser.Parse(sql)
	if err != nil {
		return nil
	}
	t = &template{usable: len(parsed) == 1 && cacheable(parsed[0].Stmt)}
	if t.usable {
		t.setSlots(c.shape.Parameterize(parsed[0].Stmt), len(c.shape.Literals))
	}
	if !c.makeRoom(c.shape.Key, literalBytes*int64(len(c.shape.Literals))) {
		return nil
	}
	c.templates[string(c.shape.Key)] = t
	return t
}

func (t *template) setSlots(slots []parser.Slot, literals int) {
	variable := make([]bool, literals)
	for _, slot := range slots {
		variable[slot.Literal] = true
	}
	t.slots = slots
	t.fixed = nil
	for i := range variable {
		if !variable[i] {
			t.fixed = append(t.fixed, i)
		}
	}
}

// instance returns the statement for the template and the query's fixed literals.
func (c *planCache) instance(sql string, t *template) *statement {
	c.key = append(c.key[:0], c.shape.Key...)
	for _, i := range t.fixed {
		c.key = append(append(c.key, 0, 0), c.shape.Literals[i].Text...)
	}
	if stmt := c.simple[string(c.key)]; stmt != nil || len(t.fixed) > 0 && !c.seenBefore(c.key) {
		return stmt
	}
	parsed, err := parser.Parse(sql)
	if err != nil {
		return nil
	}
	var params []*types.Type
	if len(t.slots) > 0 {
		for _, slot := range c.shape.Parameterize(parsed[0].Stmt) {
			params = append(params, literalType(c.shape.Literals[slot.Literal].Kind))
		}
	}
	stmt, err := c.s.prepare(sql, parsed[0].Stmt, params)
	if len(t.slots) > 0 && (err != nil || slices.ContainsFunc(stmt.params, readsByTypmod)) {
		t.setSlots(nil, len(c.shape.Literals)) // from now on, only the same text is a hit
		return nil
	}
	if err != nil || c.s.memory.StatementBytes() >= executor.LargeStatement {
		c.s.memory.EndStatement()
		return nil
	}
	if !stmt.readsClock() && c.makeRoom(c.key, c.planBytes(sql)) {
		c.simple[string(c.key)] = stmt
	}
	return stmt
}
