package shard

import (
	"github.com/txdb/txdb/mvcc"
	"github.com/txdb/txdb/storage/keyspace"
)

const (
	// firstFilterAt is how many absent keys of one table a transaction looks up
	// before it tries a filter. It makes a new one whenever that count has
	// grown by filterGrowth.
	firstFilterAt = 4096
	filterGrowth  = 4
	// filterBytesPerMiss gives two bytes to each key that the filter may come to hold.
	filterBytesPerMiss = 4 * filterGrowth
	maxFilterBytes     = 16 << 20
)

// prober is a participant's lookups of keys that it hopes are absent from one table.
type prober struct {
	misses, rebuildAt int
	filter            *mvcc.Filter
}

// Probe is Get for a key that is probably absent, under its Write lock.
func (p *Participant) Probe(key []byte, r *mvcc.Reader) (row mvcc.Row, err error) {
	if err := p.awaitSpillOf(key); err != nil {
		return row, err
	}
	if len(p.log) < firstFilterAt/filterGrowth && p.probers == nil {
		return p.Get(key, r)
	}
	store := keyspace.RelationOf(key)
	pr := p.probers[string(store)]
	if pr == nil {
		pr = (&prober{rebuildAt: firstFilterAt})
		if p.probers == nil {
			p.probers = map[string]*prober{}
		}
		p.probers[string(store)] = pr
	}
	if pr.filter == nil || !pr.filter.Excludes(key) {
		row, err = p.Get(key, r)
	} else if w, own := p.Intent(key, r); w != nil {
		row = intentRow(w, own)
	}
	if err != nil || row.Change != nil {
		return row, err
	}
	pr.misses++
	if pr.misses == pr.rebuildAt {
		// Reading the table's keys costs at most a few steps for each miss so far.
		size := min(pr.misses*filterBytesPerMiss, maxFilterBytes)
		p.Versions.CloseFilter(pr.filter)
		pr.filter, err = p.Versions.OpenFilter(store, size, pr.misses*filterGrowth)
		if size < maxFilterBytes || pr.filter == nil {
			pr.rebuildAt *= filterGrowth
		}
	}
	return row, err
}

func (p *Participant) closeFilters() {
	for _, pr := range p.probers {
		p.Versions.CloseFilter(pr.filter)
	}
	p.probers = nil
}
