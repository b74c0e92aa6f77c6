package admin

import (
	"strings"

	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/executor"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

func registerPreparedTransactions(reg registrar) {
	reg.action("txdb_xa_resolve(text, text) void", resolvePrepared)
	reg.action("txdb_xa_forget(text) void", forgetHeuristic)
	reg.view("pg_prepared_xacts", "transaction:xid gid:text prepared:timestamptz owner:name database:name", preparedRows)
	reg.table(catalog.SystemTable{Name: "txdb_xa_log", View: true, Private: true},
		"kind:text shard:int4 transaction:int8 gid:text time:timestamptz detail:text", commitLogRows)
}

func resolvePrepared(c caller, args []types.Value) (types.Value, error) {
	if err := c.requireSuperuser("txdb_xa_resolve"); err != nil {
		return types.Null, err
	}
	outcome := strings.ToLower(args[1].Str())
	if outcome != "commit" && outcome != "rollback" {
		return types.Null, pgerr.New(pgerr.InvalidParameterValue, `invalid outcome "%s"`, args[1].Str()).
			WithHint("Use 'commit' or 'rollback'.")
	}
	return void, c.db().ResolvePrepared(args[0].Clone().Str(), outcome == "commit")
}

func forgetHeuristic(c caller, args []types.Value) (types.Value, error) {
	if err := c.requireSuperuser("txdb_xa_forget"); err != nil {
		return types.Null, err
	}
	return void, c.db().ForgetHeuristic(args[0].Str())
}

func preparedRows(c caller, add func(row)) error {
	for _, p := range c.db().Prepared() {
		database, owner := executor.ReadPreparedNote(p.Note)
		add(row{"transaction": uint32(p.ID), "gid": p.GID, "prepared": p.At, "owner": c.roleName(owner), "database": database})
	}
	return nil
}

func commitLogRows(c caller, add func(row)) error {
	records, err := c.db().CommitLog()
	for _, r := range records {
		add(row{
			"kind": r.Kind, "shard": r.Shard, "transaction": nullIfZero(r.Txn), "gid": nullIfZero(r.GID), "time": r.At, "detail": r.Detail,
		})
	}
	return err
}
