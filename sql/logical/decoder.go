package logical

import (
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/executor/table"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/txn"
	"github.com/txdb/txdb/txn/feed"
)

// Message is one piece of a plugin's output. Data is valid only during the call that gets it.
type Message struct {
	LSN  txn.Timestamp
	XID  uint32
	Data []byte
}

// Request says how to read a slot.
type Request struct {
	Slot    string
	Start   txn.Timestamp // the slot's own position counts if that is later
	Options []Option
	// TextOnly refuses a plugin whose output is binary.
	TextOnly   bool
	Style      *types.Style
	SearchPath []string
	Notice     func(*pgerr.Error)
	Emit       func(Message) error
	// Pulse, if set, is called now and then within a large transaction, which may have nothing to emit.
	Pulse func() error
}

const changesPerPulse = 1 << 16

// plugin encodes changes. Between begin and commit it gets those of one transaction, in the Decoder's database.
type plugin interface {
	isBinary() bool
	// skipsOrigins reports whether it leaves out the transactions that subscriptions have applied.
	skipsOrigins() bool
	// catalogChanged says that what it remembers of tables may be out of date.
	catalogChanged()

	begin() error
	// row gets nil for a row that the change does not have. An update has the old one only if it is needed to find the row.
	row(kind feed.Kind, t *tableDecoder, old, current []types.Value) error
	truncate(table.Truncation) error
	// message comes outside of begin and commit unless it is transactional.
	message(isTransactional bool, prefix, content []byte) error
	commit() error
}

var plugins = map[string]func(*Decoder) (plugin, error){
	"pgoutput":      newPgoutput,
	"test_decoding": newTestDecoding,
}

// Decoder decodes the commits of one slot, which it holds until Close.
type Decoder struct {
	Request
	slots  *Slots
	slot   *feed.Slot
	reader *feed.Reader
	plugin plugin
	end    txn.Timestamp

	// snapshot is the catalog as of the change that is being decoded. path and tables are made from it when needed.
	snapshot *catalog.Snapshot
	path     *catalog.Path
	tables   map[catalog.OID]*tableDecoder

	current  *feed.Commit
	lsn      txn.Timestamp // of the change that is being decoded
	hasBegun bool          // the plugin knows of current
}

// Decode acquires a slot, to read it.
func (s *Slots) Decode(request Request) (*Decoder, error) {
	slot, err := s.acquireHere(request.Slot)
	if err != nil {
		return nil, err
	}
	d := &Decoder{Request: request, slots: s, slot: slot, tables: map[catalog.OID]*tableDecoder{}}
	if err := d.open(); err != nil {
		slot.Release()
		return nil, err
	}
	return d, nil
}

func (d *Decoder) open() (err error) {
	name := d.slot.Info().Plugin
	d.plugin, err = plugins[name](d)
	if err != nil {
		return err
	}
	if d.TextOnly && d.plugin.isBinary() {
		return pgerr.New(pgerr.FeatureNotSupported,
			`logical decoding output plugin "%s" produces binary output, but the function expects textual data`, name).
			WithHint("Use the function's binary form.")
	}
	engine := d.slots.Engine
	reader, stored, err := engine.DB().ReadFeed(d.slot, d.Start)
	if err != nil {
		return err
	}
	d.reader = reader
	d.end = reader.End()
	records := make([]catalog.Record, 0, len(stored))
	for key, value := range stored {
		records = append(records, catalog.Record{Key: []byte(key), Value: value})
	}
	d.snapshot, err = catalog.NewSnapshot(engine.Catalog().Registry).Apply(records...)
	return err
}

// Close releases the slot.
func (d *Decoder) Close() {
	d.reader.Close()
	d.slot.Release()
}

// Position returns the one before which every commit has been decoded.
func (d *Decoder) Position() txn.Timestamp { return d.reader.Position() }

// End returns the position that the feed had when the Decoder was made.
func (d *Decoder) End() txn.Timestamp { return d.end }

// Consume moves the slot durably to Position.
func (d *Decoder) Consume() error {
	d.slot.Confirm(d.Position())
	return d.slot.Save()
}

// Next decodes the next commit, and reports false if there is none before the given position.
// After an error, the Decoder can only be closed.
func (d *Decoder) Next(before txn.Timestamp) (found bool, err error) {
	d.current, err = d.reader.Next(before)
	if d.current == nil {
		return false, err
	}
	d.hasBegun = false
	d.lsn = d.current.Start() - 1
	if err := d.reader.Changes(d.current, d.decode); err != nil {
		return false, err
	}
	if d.hasBegun {
		return true, d.plugin.commit()
	}
	return true, nil
}

func (d *Decoder) database() catalog.OID { return d.slots.Conn.DatabaseOID() }

// catalog returns the one that is in force for the current change.
func (d *Decoder) catalog() *catalog.Path {
	if d.path == nil {
		d.path = catalog.NewPath(d.snapshot, d.database(), d.SearchPath, catalog.Superuser, "")
	}
	return d.path
}

// emit sends a message at the LSN of the current change.
func (d *Decoder) emit(data []byte) error {
	return d.Emit(Message{LSN: d.lsn, XID: d.xid(), Data: data})
}

// emitEnd sends the current commit's last message. A consumer that confirms its LSN has the whole commit.
func (d *Decoder) emitEnd(data []byte) error {
	return d.Emit(Message{LSN: d.current.Time + 1, XID: d.xid(), Data: data})
}

func (d *Decoder) xid() uint32 { return uint32(d.current.XID()) }

func (d *Decoder) decode(change feed.Change) error {
	if err := d.slots.Client.Interrupted(); err != nil {
		return err
	}
	d.lsn++
	if d.lsn%changesPerPulse == 0 && d.Pulse != nil {
		if err := d.Pulse(); err != nil {
			return err
		}
	}
	if change.Kind == feed.Catalog {
		return d.changeCatalog(change)
	}
	if d.isSkipped() {
		return nil
	}
	switch change.Kind {
	case feed.LoneMessage, feed.Message:
		return d.decodeMessage(change)
	case feed.Truncate:
		return d.decodeTruncate(table.TruncationOf(change))
	}
	return d.decodeRow(change)
}

func (d *Decoder) isSkipped() bool { return d.current.Origin() != "" && d.plugin.skipsOrigins() }

// ensureBegun precedes each change in the Decoder's database.
func (d *Decoder) ensureBegun() error {
	if d.hasBegun {
		return nil
	}
	d.hasBegun = true
	return d.plugin.begin()
}

func (d *Decoder) changeCatalog(change feed.Change) (err error) {
	record := catalog.Record{Key: change.Old}
	oid, isDescriptor := record.ObjectOID()
	if !isDescriptor {
		return nil
	}
	if len(change.New) > 0 {
		record.Value = change.New
	}
	wasHere := d.isInDatabase(oid)
	d.snapshot, err = d.snapshot.Apply(record)
	if err != nil {
		return err
	}
	d.path = nil
	if !wasHere && !d.isInDatabase(oid) {
		return nil
	}
	clear(d.tables)
	d.plugin.catalogChanged()
	if d.isSkipped() {
		return nil
	}
	return d.ensureBegun()
}

func (d *Decoder) isInDatabase(oid catalog.OID) bool {
	for oid != d.database() {
		object := d.snapshot.Object(oid)
		if object == nil {
			return false
		}
		oid = object.Head().Parent
	}
	return true
}

func (d *Decoder) decodeMessage(change feed.Change) error {
	if change.Object != d.database() {
		return nil
	}
	isTransactional := change.Kind == feed.Message
	if isTransactional {
		if err := d.ensureBegun(); err != nil {
			return err
		}
	}
	return d.plugin.message(isTransactional, change.Old, change.New)
}

func (d *Decoder) decodeTruncate(truncation table.Truncation) error {
	if !d.isInDatabase(truncation.Tables[0]) {
		return nil
	}
	if err := d.ensureBegun(); err != nil {
		return err
	}
	return d.plugin.truncate(truncation)
}

func (d *Decoder) decodeRow(change feed.Change) error {
	t, err := d.table(change.Object)
	if t == nil {
		return err
	}
	if err := d.ensureBegun(); err != nil {
		return err
	}
	old, current := t.decode(change)
	return d.plugin.row(change.Kind, t, old, current)
}

// table returns nil for one of another database.
func (d *Decoder) table(oid catalog.OID) (*tableDecoder, error) {
	t, isKnown := d.tables[oid]
	if isKnown {
		return t, nil
	}
	r := d.snapshot.Relation(oid)
	if r == nil {
		return nil, pgerr.New(pgerr.InternalError, "could not find relation with OID %d for a change in the feed", oid)
	}
	if d.isInDatabase(oid) {
		t = newTableDecoder(d.snapshot, r)
	}
	d.tables[oid] = t
	return t, nil
}
