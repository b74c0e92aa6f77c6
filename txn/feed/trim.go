package feed

// This file keeps the feed from growing: it gives up slots that hold too much, and removes what no slot needs.

import (
	"maps"
	"slices"
	"time"

	"github.com/txdb/txdb/mvcc"
	"github.com/txdb/txdb/storage"
)

const (
	// saveEvery is how often the positions that consumers have confirmed are stored.
	saveEvery = time.Second
	// trimBytes is the least that is worth removing while there is a slot. A deletion of a range slows reads until it is compacted away.
	trimBytes = 1 << 20
)

// trimState is guarded by Feed.saving.
type trimState struct {
	lastSave time.Time
	// The entries before position are gone, and the next has this offset.
	position mvcc.Timestamp
	offset   uint64
	// hasGarbage says that an earlier run has left entries.
	hasGarbage bool
}

// Maintain must be called regularly. With now, it also does what could wait.
func (f *Feed) Maintain(now bool) error {
	f.saving.Lock()
	defer f.saving.Unlock()
	if err := f.cfg.Dir.Outage(); err != nil {
		return err
	}
	f.mu.Lock()
	slots := slices.Collect(maps.Values(f.slots))
	f.mu.Unlock()
	isDue := now || time.Since(f.trim.lastSave) >= saveEvery
	if isDue {
		f.trim.lastSave = time.Now()
	}
	for _, s := range slots {
		if err := s.maintain(isDue); err != nil {
			return err
		}
	}
	if isDue {
		f.removeUnneeded(now)
	}
	return nil
}

// maintain needs Feed.saving held.
func (s *Slot) maintain(savesPosition bool) error {
	f := s.feed
	if s.Info().Lost {
		return nil
	}
	if err := s.measure(); err != nil {
		return err
	}
	info := s.Info()
	if f.cfg.KeepBytes > 0 && info.RetainedBytes > f.cfg.KeepBytes {
		f.cfg.Logger.Warn("invalidating a replication slot that holds more than max_slot_wal_keep_size",
			"slot", info.Name, "bytes", info.RetainedBytes)
		return s.giveUp()
	}
	if savesPosition && info.Restart != info.Confirmed {
		return s.save()
	}
	return nil
}

// giveUp marks the slot as lost. That is durable before any writer stops capturing, and before any entry goes.
func (s *Slot) giveUp() error {
	f := s.feed
	info := s.Info()
	info.Lost = true
	if err := s.store(info); err != nil {
		return err
	}
	f.mu.Lock()
	s.info.Lost = true
	f.switchCapturing()
	f.mu.Unlock()
	f.wakeReaders()
	return nil
}

// measure finds the offset of the slot's position, if that has moved.
func (s *Slot) measure() error {
	f := s.feed
	f.mu.Lock()
	position := s.info.Confirmed
	offset := f.recentOffset(position)
	isKnown := s.measuredAt == position
	f.mu.Unlock()
	if isKnown {
		return nil
	}
	first, _, err := f.read(position, 1)
	if err != nil {
		return err
	}
	if len(first) > 0 {
		offset = first[0].entry.Offset
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	s.offset = offset
	s.measuredAt = position
	return nil
}

// recentOffset returns that of the first recent or future commit from a position on. f.mu must be held.
func (f *Feed) recentOffset(position mvcc.Timestamp) uint64 {
	if i := f.searchRecent(position); i < len(f.recent) {
		return f.recent[i].entry.Offset
	}
	return f.total
}

// oldestNeeded returns the least position that a slot may go back to, and about its offset. f.mu must be held.
func (f *Feed) oldestNeeded() (position mvcc.Timestamp, offset uint64) {
	position = f.Position()
	offset = f.recentOffset(position)
	for _, s := range f.slots {
		if !s.info.Lost && s.info.Restart <= position {
			position = s.info.Restart
			offset = s.offset
		}
	}
	return position, offset
}

// removeUnneeded needs f.saving held.
func (f *Feed) removeUnneeded(now bool) {
	f.mu.Lock()
	position, offset := f.oldestNeeded()
	for len(f.recent) > 0 && f.recent[0].Time < position {
		f.forgetOldest()
	}
	var streams []uint64
	for stream, commit := range f.streams {
		if commit != 0 && commit < position {
			streams = append(streams, stream)
			delete(f.streams, stream)
		}
	}
	f.mu.Unlock()

	f.removeStreams(streams)
	size := offset - min(offset, f.trim.offset)
	isWorthIt := size >= trimBytes || size > 0 && (now || !f.IsOn())
	if position > f.trim.position && (isWorthIt || f.trim.hasGarbage) {
		f.removeEntries(position, size)
		f.trim.position = position
		f.trim.offset = offset
		f.trim.hasGarbage = false
	}
}

func (f *Feed) removeStreams(streams []uint64) {
	if len(streams) == 0 {
		return
	}
	b := f.shard0.NewBatch()
	var reports []storage.Garbage
	for _, stream := range streams {
		prefix := keyOf(chunkSection, stream)
		b.DeletePrefix(prefix)
		b.Put(storage.Deletion(storage.StreamRecord, streamName(stream)))
		reports = append(reports, storage.Garbage{Prefix: string(prefix), Bytes: storage.AllBytes})
	}
	storage.OfferAll(b)
	f.shard0.ReportGarbage(reports...)
}

// removeEntries deletes those before a position, which take about size bytes.
func (f *Feed) removeEntries(position mvcc.Timestamp, size uint64) {
	stores := f.cfg.Dir.Stores
	var batches []storage.Batch
	for _, store := range stores {
		b := store.NewBatch()
		b.DeleteRange(keyOf(entrySection, f.trim.position), keyOf(entrySection, position))
		batches = append(batches, b)
	}
	batches[0].DeleteRange(keyOf(undoSection, f.trim.position), keyOf(undoSection, position))
	storage.OfferAll(batches...)
	for _, store := range stores {
		if store.Outage() == nil {
			store.ReportGarbage(storage.Garbage{Prefix: string(sectionPrefix(entrySection)), Bytes: int64(size) / int64(len(stores))})
		}
	}
}
