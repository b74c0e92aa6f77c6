package tests

import (
	"archive/zip"
	"bytes"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/txdb/txdb"
	"github.com/txdb/txdb/internal/testutil/harness"
)

var (
	writeSample  = flag.String("write-sample", "", "write the missing sample.zip of this directory under formats/")
	sampleBinary = flag.String("sample-binary", "../bin/txdb", "the build that writes it")
)

// samplePeers are the addresses in a sample's cluster, which its nodes keep for good.
// No other test uses these ports, and the kernel does not hand them out.
var samplePeers = []string{"127.0.0.1:17433", "127.0.0.1:17434", "127.0.0.1:17435"}

func nodeDir(root string, i int) string { return filepath.Join(root, fmt.Sprint("node", i+1)) }

func script(t *testing.T, sample, name string) string {
	text, err := os.ReadFile(filepath.Join(sample, name))
	must(t, err)
	return string(text)
}

func unpackSample(t *testing.T, sample string) (root string) {
	archive, err := zip.OpenReader(filepath.Join(sample, "sample.zip"))
	must(t, err)
	root = t.TempDir()
	must(t, os.CopyFS(root, archive))
	must(t, archive.Close())
	return root
}

// expectSample checks a directory, serves it, and checks what that leaves.
func expectSample(t *testing.T, sample, dir string) {
	requireSound(t, dir)
	t.Run("served", func(t *testing.T) { play(t, start(t, txdb.Config{Dir: dir}), script(t, sample, "expect.txt")) })
	requireSound(t, dir)
}

// expectCluster starts a sample's nodes, and checks a backup of what they then hold.
func expectCluster(t *testing.T, sample, root string) {
	servers := make([]*txdb.Server, len(samplePeers))
	for i, address := range samplePeers {
		var err error
		servers[i], err = txdb.Start(txdb.Config{Dir: nodeDir(root, i), Cluster: txdb.Cluster{PeerListen: address}})
		must(t, err)
		t.Cleanup(func() { must(t, servers[i].Close()) })
	}
	url := servers[0].URL()
	eventually(t, "the shards are ready", func() bool {
		var ready bool
		err := harness.QueryRow(t.Context(), url, "SELECT bool_and(state = 'ready') FROM txdb_shards", &ready)
		return err == nil && ready
	})
	play(t, url, script(t, sample, "expect.txt"))
	requireSound(t, restore(t, takeBackup(t, url), 1))
}

// Each sample.zip holds a data directory, a backup and perhaps a cluster that an earlier
// build wrote by fill.txt. They are never written again.
func TestStoredSamples(t *testing.T) {
	t.Parallel()
	samples, _ := filepath.Glob("formats/*")
	equal(t, len(samples) > 0, true)
	for _, sample := range samples {
		if filepath.Base(sample) == *writeSample {
			storeSample(t, sample)
		}
		root := unpackSample(t, sample)
		t.Run(sample+"/data", func(t *testing.T) { expectSample(t, sample, filepath.Join(root, "data")) })
		file, err := os.ReadFile(filepath.Join(root, "backup"))
		must(t, err)
		t.Run(sample+"/backup", func(t *testing.T) { expectSample(t, sample, restore(t, file, 2)) })
		if _, err := os.Stat(nodeDir(root, 0)); err == nil {
			t.Run(sample+"/rescue", func(t *testing.T) { expectRescue(t, sample, root) })
			t.Run(sample+"/cluster", func(t *testing.T) { expectCluster(t, sample, root) })
		}
	}
}

// fillCluster stops one node cleanly, and kills the others.
func fillCluster(t *testing.T, sample, root string) {
	nodes := make([]*harness.Server, len(samplePeers))
	var founders errgroup.Group
	for i, address := range samplePeers {
		founders.Go(func() (err error) {
			nodes[i], err = harness.StartTxdb(*sampleBinary, "--data", nodeDir(root, i), "--shards", "3", "--cache", "16MB",
				"--peer-listen", address, "--peers", strings.Join(samplePeers, ","))
			return err
		})
	}
	must(t, founders.Wait())
	for _, node := range nodes {
		t.Cleanup(node.Kill)
	}
	play(t, nodes[0].URL("postgres"), script(t, sample, "fill.txt"))
	nodes[0].Kill()
	nodes[1].Kill()
	must(t, nodes[2].Stop())
}

func storeSample(t *testing.T, sample string) {
	root := t.TempDir()
	server := serve(t, *sampleBinary, "--data", filepath.Join(root, "data"), "--shards", "3")
	play(t, server.URL("postgres"), script(t, sample, "fill.txt"))
	must(t, exec.Command(*sampleBinary, "backup", "--dsn", server.URL("postgres"), "--to", filepath.Join(root, "backup")).Run())
	must(t, server.Stop())
	fillCluster(t, sample, root)
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	must(t, archive.AddFS(os.DirFS(root)))
	must(t, archive.Close())
	file, err := os.OpenFile(filepath.Join(sample, "sample.zip"), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	must(t, err)
	_, err = packed.WriteTo(file)
	must(t, err)
	must(t, file.Close())
}

func TestBackupCarriesEverything(t *testing.T) {
	const sample = "formats/1"
	url := start(t, txdb.Config{Shards: 3})
	play(t, url, script(t, sample, "fill.txt"))
	file := takeBackup(t, url)
	for _, shards := range []int{0, 1, 5} {
		t.Run(fmt.Sprint("shards=", shards), func(t *testing.T) { expectSample(t, sample, restore(t, file, shards)) })
	}
}
