package settings

import (
	"strconv"
	"time"

	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/txn/feed"
)

var replicationSettings = []*Setting{
	{
		Name: "max_slot_wal_keep_size", Default: "10GB", Kind: memory("MB", -1), Scope: ServerStart,
		Description: "Most changes that a replication slot may hold before it is invalidated. -1 means no limit.",
		apply: func(v *Values, x *value) error {
			if x.number == 0 {
				return pgerr.New(pgerr.InvalidParameterValue, "max_slot_wal_keep_size must be -1, or at least 1MB")
			}
			v.SlotKeepBytes = max(0, int64(x.number)<<20)
			return nil
		},
	},
	{
		Name: "wal_sender_timeout", Default: "1min", Kind: milliseconds,
		Description: "Time after which a replication connection ends if its consumer is silent.",
		apply: func(v *Values, x *value) error {
			v.SenderTimeout = time.Duration(x.number) * time.Millisecond
			return nil
		},
	},
	{
		Name: "wal_level", Default: "logical", Kind: oneOf("logical"), Scope: ServerStart,
		Description: "Always logical. Changes are kept only while there is a replication slot.",
	},
	{
		Name: "max_replication_slots", Default: strconv.Itoa(feed.MaxSlots), Kind: integer(feed.MaxSlots, feed.MaxSlots), Scope: Never,
		Description: "Most replication slots at once.",
	},
	{
		Name: "max_wal_senders", Default: strconv.Itoa(feed.MaxSlots), Kind: integer(feed.MaxSlots, feed.MaxSlots), Scope: Never,
		Description: "Most connections that stream changes at once. Each needs a replication slot.",
	},
	{
		Name: "data_directory_mode", Default: "0700", Kind: text, Scope: Never,
		Description: "The permissions of the data directory.",
	},
}
