package syscat

import (
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/sql/upstream"
)

const pgSubscription catalog.OID = 6100

func registerSubscriptions(reg registrar) {
	reg.tables(table{
		name: "pg_subscription", oid: pgSubscription, rows: subscriptionRows,
		columns: `oid:oid subdbid:oid subskiplsn:pg_lsn subname:name subowner:oid subenabled:bool subbinary:bool substream:char
			subtwophasestate:char=d subdisableonerr:bool subpasswordrequired:bool subrunasowner:bool subfailover:bool subconninfo:text
			subslotname:name subsynccommit:text subpublications:_text suborigin:text`,
	})
}

// subscriptionRows shows a connection string only to the owner, and its passwords to nobody.
func subscriptionRows(s *scan) {
	for sub := range s.Catalog.Subscriptions() {
		info, err := upstream.ParseConnInfo(sub.Connection)
		s.add(row{
			"oid": sub.OID, "subdbid": sub.Parent, "subskiplsn": types.NewLSN(sub.Skip), "subname": sub.Name, "subowner": sub.Owner,
			"subenabled": sub.Enabled, "subbinary": sub.Binary, "substream": sub.Streaming, "subdisableonerr": sub.DisableOnError,
			"subpasswordrequired": sub.PasswordRequired, "subrunasowner": sub.RunAsOwner, "subfailover": sub.Failover,
			"subconninfo": when(err == nil && s.Catalog.User.Owns(sub), info.String()), "subslotname": when(sub.Slot != "", sub.Slot),
			"subsynccommit": sub.SynchronousCommit, "subpublications": sub.Publications, "suborigin": choose(sub.OnlyLocal, "none", "any"),
		})
	}
}
