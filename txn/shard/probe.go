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

// absenceProbe speeds up a participant's lookups of keys that it expects to be absent
// from one relation, as a large INSERT's checks for duplicates are.
type absenceProbe struct {
	misses    int          // lookups that found nothing
	rebuildAt int          // the count of misses at which to build a new filter
	filter    *mvcc.Filter // nil until there is one
}

// Probe is Get for a key that is probably absent, under its Write lock.
func (p *Participant) Probe(key []byte, r *mvcc.Reader) (row mvcc.Row, err error) {
	if err := p.awaitSpillOf(key); err != nil {
		return row, err
	}
	isSmallTxn := len(p.log) < firstFilterAt/filterGrowth && p.probes == nil
	if isSmallTxn {
		return p.Get(key, r)
	}
	relation := keyspace.RelationOf(key)
	probe := p.probeOf(relation)
	if probe.filter != nil && probe.filter.Excludes(key) {
		row, _ = p.getIntent(key, r)
	} else {
		row, err = p.Get(key, r)
	}
	if err != nil || row.Change != nil {
		return row, err
	}
	probe.misses++
	if probe.misses == probe.rebuildAt {
		err = probe.rebuildFilter(p.Versions, relation)
	}
	return row, err
}

func (p *Participant) probeOf(relation []byte) *absenceProbe {
	if probe := p.probes[string(relation)]; probe != nil {
		return probe
	}
	if p.probes == nil {
		p.probes = map[string]*absenceProbe{}
	}
	probe := &absenceProbe{rebuildAt: firstFilterAt}
	p.probes[string(relation)] = probe
	return probe
}

// rebuildFilter gives up if the relation has many more keys than there were misses, so
// that reading its keys costs at most a few steps for each miss.
func (probe *absenceProbe) rebuildFilter(versions *mvcc.Versions, relation []byte) (err error) {
	size := min(probe.misses*filterBytesPerMiss, maxFilterBytes)
	versions.CloseFilter(probe.filter)
	probe.filter, err = versions.OpenFilter(relation, size, probe.misses*filterGrowth)
	if size < maxFilterBytes || probe.filter == nil {
		probe.rebuildAt *= filterGrowth
	}
	return err
}

func (p *Participant) closeFilters() {
	for _, probe := range p.probes {
		p.Versions.CloseFilter(probe.filter)
	}
	p.probes = nil
}
