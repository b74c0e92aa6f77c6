package ddl

import (
	"context"
	"time"

	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/upstream"
)

// interruptPoll is how often a statement that waits for a publisher looks whether it has been canceled.
const interruptPoll = 20 * time.Millisecond

// withPublisher connects to a subscription's publisher for the length of use.
func (d runner) withPublisher(sub *catalog.Subscription, use func(*upstream.Conn)) {
	ctx, cancel := context.WithCancelCause(context.Background())
	defer cancel(nil)
	env := d.Context().Env
	go func() {
		for ctx.Err() == nil {
			if err := env.Interrupted(); err != nil {
				cancel(err)
			}
			time.Sleep(interruptPoll)
		}
	}()
	publisher := pgerr.Must(upstream.Connect(ctx, sub, d.existingRole(sub.Owner)))
	defer publisher.Close()
	use(publisher)
}

// refreshTables makes a subscription's tables those that are published now. The ones that it had keep their state.
func (d runner) refreshTables(sub *catalog.Subscription, publisher *upstream.Conn, copyData bool) {
	tables, missing, err := publisher.Tables()
	pgerr.Check(err)
	for _, name := range missing {
		d.Notice(pgerr.Warning(pgerr.UndefinedObject, `publication "%s" does not exist on the publisher`, name))
	}
	var newCopy uint32
	if copyData {
		newCopy = d.newOID()
	}
	copies := map[catalog.OID]uint32{}
	for _, table := range sub.Tables {
		copies[table.OID] = table.Copy
	}
	sub.Tables = nil
	for _, published := range tables {
		r := pgerr.Must(d.Catalog().ReplicationTarget(published.Schema, published.Name))
		table := catalog.SubscribedTable{OID: r.OID, Copy: newCopy}
		if earlier, known := copies[r.OID]; known {
			table.Copy = earlier
		}
		sub.Tables = append(sub.Tables, table)
	}
}
