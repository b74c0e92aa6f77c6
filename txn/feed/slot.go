package feed

import (
	"maps"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/txdb/txdb/mvcc"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/storage"
	pb "github.com/txdb/txdb/txn/feed/feedpb"
)

// MaxSlots is how many there may be.
const MaxSlots = 100

// SlotInfo is a slot at one moment.
type SlotInfo struct {
	Name, Plugin        string
	Database            uint32
	Temporary, Failover bool

	// Confirmed is the position up to which its consumer has the feed. Restart is the one that a crash would go back to.
	Confirmed, Restart mvcc.Timestamp
	// Lost says that commits after Confirmed have been removed.
	Lost bool
	// RetainedBytes is the size of the entries from Confirmed on, as last measured.
	RetainedBytes int64

	// ActivePID is the process that is using it, or 0 since InactiveSince.
	ActivePID     int32
	InactiveSince time.Time
}

// Slot keeps the feed for one consumer. Only the process that has acquired it may call its methods.
type Slot struct {
	feed     *Feed
	isStored bool // Feed.saving guards it

	// Feed.mu guards the rest.
	info SlotInfo
	// offset is that of the first entry from measuredAt on. measuredAt is 0 until it is known.
	offset     uint64
	measuredAt mvcc.Timestamp
}

func (f *Feed) loadSlots() error {
	records, err := f.shard0.LoadAll(storage.SlotRecord)
	for _, r := range records {
		var saved pb.Slot
		if err := proto.Unmarshal(r.Value, &saved); err != nil {
			return err
		}
		position := mvcc.Timestamp(saved.Confirmed)
		f.slots[r.Name] = &Slot{feed: f, isStored: true, info: SlotInfo{
			Name: r.Name, Plugin: saved.Plugin, Database: saved.Database, Failover: saved.Failover,
			Confirmed: position, Restart: position, Lost: saved.Lost, InactiveSince: time.Now(),
		}}
	}
	if len(records) > 0 {
		f.secureClock()
	}
	f.switchCapturing()
	return err
}

// secureClock has a bound saved above the feed's position, so that no later start commits before it, whatever the wall clock says.
func (f *Feed) secureClock() { f.cfg.Clock.Reserve(1) }

// switchCapturing follows a change of the slots. f.mu must be held.
func (f *Feed) switchCapturing() {
	isWanted := false
	for _, s := range f.slots {
		isWanted = isWanted || !s.info.Lost
	}
	f.isOn.Store(isWanted)
}

// Create makes a slot for info.ActivePID, and has later writers capture their changes. Once
// HasUncaptured is false, Start must follow. Otherwise Drop must.
func (f *Feed) Create(info SlotInfo) (*Slot, error) {
	if err := f.cfg.Dir.Outage(); err != nil {
		return nil, err
	}
	f.secureClock()
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.slots[info.Name] != nil {
		return nil, pgerr.New(pgerr.DuplicateObject, `replication slot "%s" already exists`, info.Name)
	}
	if len(f.slots) == MaxSlots {
		return nil, pgerr.New(pgerr.ConfigurationLimitExceeded, "all replication slots are in use").WithHint("Free one.")
	}
	info.Confirmed = f.Position()
	info.Restart = info.Confirmed
	s := &Slot{feed: f, info: info}
	f.slots[info.Name] = s
	f.switchCapturing()
	return s, nil
}

// Start gives a new slot its position, and stores it unless it is temporary.
func (s *Slot) Start(position mvcc.Timestamp) error {
	f := s.feed
	f.saving.Lock()
	defer f.saving.Unlock()
	f.mu.Lock()
	s.info.Confirmed = position
	f.mu.Unlock()
	s.isStored = !s.info.Temporary
	err := s.save()
	s.isStored = s.isStored && err == nil
	return err
}

// Acquire returns a slot for one process to use, until Release. It fails with 55006 if another has it.
func (f *Feed) Acquire(name string, pid int32) (*Slot, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	s := f.slots[name]
	switch {
	case s == nil:
		return nil, pgerr.New(pgerr.UndefinedObject, `replication slot "%s" does not exist`, name)
	case s.info.ActivePID != 0 && s.info.ActivePID != pid:
		return nil, pgerr.New(pgerr.ObjectInUse, `replication slot "%s" is active for PID %d`, name, s.info.ActivePID)
	}
	s.info.ActivePID = pid
	return s, nil
}

// Release lets others acquire the slot, unless it is temporary.
func (s *Slot) Release() {
	s.feed.mu.Lock()
	defer s.feed.mu.Unlock()
	if !s.info.Temporary {
		s.info.ActivePID = 0
		s.info.InactiveSince = time.Now()
	}
}

// Drop removes the slot. If it fails, the slot is released.
func (s *Slot) Drop() error {
	f := s.feed
	f.saving.Lock()
	defer f.saving.Unlock()
	if s.isStored {
		if err := f.shard0.Outage(); err != nil {
			s.Release()
			return err
		}
		f.shard0.Save(storage.Deletion(storage.SlotRecord, s.info.Name))
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	delete(f.slots, s.info.Name)
	f.switchCapturing()
	return nil
}

// Info returns the slot as it is now.
func (s *Slot) Info() SlotInfo {
	s.feed.mu.Lock()
	defer s.feed.mu.Unlock()
	return s.describe()
}

// describe needs Feed.mu held.
func (s *Slot) describe() SlotInfo {
	info := s.info
	if s.measuredAt != 0 && !info.Lost {
		info.RetainedBytes = int64(s.feed.total - min(s.offset, s.feed.total))
	}
	return info
}

// Slots lists them by name.
func (f *Feed) Slots() (list []SlotInfo) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(f.slots)) {
		list = append(list, f.slots[name].describe())
	}
	return list
}

// KeepBytes returns Config.KeepBytes.
func (f *Feed) KeepBytes() int64 { return f.cfg.KeepBytes }

// Check fails if the slot has lost commits.
func (s *Slot) Check() error {
	if info := s.Info(); info.Lost {
		return pgerr.New(pgerr.ObjectNotInPrerequisiteState, `can no longer access replication slot "%s"`, info.Name).
			WithDetail(`This replication slot has been invalidated due to "wal_removed".`).
			WithHint(`It held more than "max_slot_wal_keep_size". Drop it, and copy the data again with a new one.`)
	}
	return nil
}

// Confirm lets the commits before a position go. It is durable after Save, or else soon.
func (s *Slot) Confirm(position mvcc.Timestamp) {
	f := s.feed
	f.mu.Lock()
	defer f.mu.Unlock()
	if !s.info.Lost {
		s.info.Confirmed = max(s.info.Confirmed, min(position, f.Position()))
	}
}

// SetFailover changes SlotInfo.Failover durably.
func (s *Slot) SetFailover(failover bool) error {
	s.feed.mu.Lock()
	s.info.Failover = failover
	s.feed.mu.Unlock()
	return s.Save()
}

// Save makes the slot's position durable.
func (s *Slot) Save() error {
	s.feed.saving.Lock()
	defer s.feed.saving.Unlock()
	return s.save()
}

// save needs Feed.saving held.
func (s *Slot) save() error { return s.store(s.Info()) }

// store needs Feed.saving held.
func (s *Slot) store(info SlotInfo) error {
	f := s.feed
	if s.isStored {
		if err := f.shard0.Outage(); err != nil {
			return err
		}
		saved := &pb.Slot{
			Plugin: info.Plugin, Database: info.Database, Confirmed: uint64(info.Confirmed), Lost: info.Lost, Failover: info.Failover,
		}
		f.shard0.Save(storage.Record{Kind: storage.SlotRecord, Name: info.Name, Value: marshal(saved)})
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	s.info.Restart = info.Confirmed
	return nil
}
