// Package querystats keeps what pg_stat_statements shows: how often each kind of statement ran, and how long it took.
package querystats

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"sync"
	"time"
)

// Extension names the extension. Statements are recorded only in the databases that have it.
const Extension = "pg_stat_statements"

// The bounds of a Table.
const (
	MaxEntries   = 5000
	MaxTextBytes = 4096
)

// Key tells one entry from another.
type Key struct {
	Role, Database uint32
	QueryID        int64
}

// Entry sums up the runs of one kind of statement. Times are in milliseconds.
type Entry struct {
	Key
	Text                  string
	Since                 time.Time
	Calls, Rows           int64
	Total, Min, Max, Mean float64

	Squares float64 // of the distances from the mean, by Welford's method

	usage float64 // the calls, with the older ones counting less
}

// Deviation returns the standard deviation of the times.
func (e *Entry) Deviation() float64 { return math.Sqrt(e.Squares / float64(e.Calls)) }

// Table holds a server's entries. Any goroutine may use it.
type Table struct {
	mu        sync.Mutex
	entries   map[Key]*Entry
	evictions int64
	reset     time.Time
}

// New returns an empty table.
func New() *Table { return &Table{entries: map[Key]*Entry{}, reset: time.Now()} }

// Record adds a run of a statement.
func (t *Table) Record(key Key, text string, took time.Duration, rows int64) {
	ms := float64(took) / float64(time.Millisecond)
	t.mu.Lock()
	defer t.mu.Unlock()
	t.add(&Entry{Key: key, Text: text, Calls: 1, Rows: rows, Total: ms, Min: ms, Max: ms, Mean: ms})
}

// Add takes in what another server has recorded.
func (t *Table) Add(entries []Entry) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for i := range entries {
		t.add(&entries[i])
	}
}

// add needs t.mu held.
func (t *Table) add(runs *Entry) {
	e := t.entries[runs.Key]
	if e == nil {
		t.makeRoom()
		e = &Entry{Key: runs.Key, Text: runs.Text, Since: time.Now(), Min: runs.Min}
		t.entries[runs.Key] = e
	}
	before, added := float64(e.Calls), float64(runs.Calls)
	distance := runs.Mean - e.Mean
	e.Calls += runs.Calls
	e.usage += added
	e.Rows += runs.Rows
	e.Total += runs.Total
	e.Min = min(e.Min, runs.Min)
	e.Max = max(e.Max, runs.Max)
	e.Mean += distance * added / (before + added)
	e.Squares += runs.Squares + distance*distance*before*added/(before+added)
}

// makeRoom evicts the least used twentieth of a full table.
func (t *Table) makeRoom() {
	if len(t.entries) < MaxEntries {
		return
	}
	const decay = 0.99
	byUsage := slices.SortedFunc(maps.Values(t.entries), func(a, b *Entry) int { return cmp.Compare(a.usage, b.usage) })
	for i, e := range byUsage {
		e.usage *= decay
		if i < MaxEntries/20 {
			delete(t.entries, e.Key)
		}
	}
	t.evictions++
}

// Entries returns a copy of each entry.
func (t *Table) Entries() []Entry {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.copyEntries()
}

// Take removes and returns all entries.
func (t *Table) Take() []Entry {
	t.mu.Lock()
	defer t.mu.Unlock()
	defer clear(t.entries)
	return t.copyEntries()
}

func (t *Table) copyEntries() []Entry {
	entries := make([]Entry, 0, len(t.entries))
	for _, e := range t.entries {
		entries = append(entries, *e)
	}
	return entries
}

// Reset removes the entries that match a key, in which zero matches anything.
func (t *Table) Reset(match Key) {
	t.mu.Lock()
	defer t.mu.Unlock()
	maps.DeleteFunc(t.entries, func(key Key, _ *Entry) bool {
		return key == Key{cmp.Or(match.Role, key.Role), cmp.Or(match.Database, key.Database), cmp.Or(match.QueryID, key.QueryID)}
	})
	if match == (Key{}) {
		t.evictions = 0
		t.reset = time.Now()
	}
}

// Evictions returns how often the table has been full since it was last reset as a whole, and when that was.
func (t *Table) Evictions() (count int64, since time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.evictions, t.reset
}
