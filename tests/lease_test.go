package tests

import (
	"testing"

	"github.com/txdb/txdb"
)

func TestLeaseNeedsASnapshotFromAfterItsGrant(t *testing.T) {
	const handOver = `
		old: BEGIN; SELECT txdb_lease_check('job', 1); UPDATE t SET v = 11 WHERE k = 1; COMMIT
		old: SELECT txdb_lease_release('job', 1) => t
		other: SELECT txdb_lease_acquire('job', '1h') => 2`
	before := func(sql string) string {
		return `
		old: SELECT txdb_lease_acquire('job', '1h') => 1
		new: ` + sql + handOver
	}
	scripts := map[string]string{
		"read committed": before("BEGIN; TABLE t") + `
			new: SELECT txdb_lease_check('job', 2), v FROM t WHERE k = 1 => t,11`,
		"an older cursor": before("BEGIN; DECLARE c CURSOR FOR TABLE t") + `
			new: SELECT txdb_lease_check('job', 2) => 40001`,
		"a savepoint does not help": before("BEGIN ISOLATION LEVEL SNAPSHOT; SELECT 1; SAVEPOINT s") + `
			new: SELECT txdb_lease_check('job', 2) => 40001
			new: ROLLBACK TO s; UPDATE t SET v = 0 WHERE k = 2; COMMIT => 40001`,
	}
	for _, level := range []string{"SNAPSHOT", "REPEATABLE READ", "SERIALIZABLE"} {
		scripts[level] = before("BEGIN ISOLATION LEVEL "+level+"; SELECT 1") + `
			new: SELECT txdb_lease_check('job', 2) => 40001
			new: ROLLBACK; BEGIN ISOLATION LEVEL ` + level + `; SELECT txdb_lease_check('job', 2), v FROM t WHERE k = 1 => t,11`
	}
	playAll(t, txdb.Config{}, scripts)
}
