package tests

import (
	"slices"
	"testing"

	"github.com/txdb/txdb"
)

// codeSample defines users' types, routines and a trigger, indexes the types, and expects all of them to work.
const codeSample = "formats/3"

func TestBackupCarriesStoredCode(t *testing.T) {
	url := start(t, txdb.Config{Shards: 3})
	play(t, url, script(t, codeSample, "fill.txt"))
	expectSample(t, codeSample, restore(t, takeBackup(t, url), 2))
}

func TestStoredCodeAfterAFailover(t *testing.T) {
	t.Parallel()
	servers := found(t, 3, txdb.Config{Shards: 2})
	leaderAddress := connect(t, servers[0].URL()).try("SELECT sql_address FROM txdb_nodes WHERE arbiter")
	leader := slices.IndexFunc(servers, func(s *txdb.Server) bool { return s.Addr().String() == leaderAddress })
	url := servers[(leader+1)%3].URL()
	c := connect(t, url)
	play(t, url, script(t, codeSample, "fill.txt"))

	must(t, servers[leader].Close())
	eventually(t, "another node answers", func() bool { return c.try("SELECT count(*) FROM typed") == "1" })
	play(t, url, script(t, codeSample, "expect.txt"))
}
