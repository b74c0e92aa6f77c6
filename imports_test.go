package txdb_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/txdb/txdb"

// layers lists the packages from the bottom up, as docs/architecture.md does. A package may
// import those of its own layer and of lower ones. It belongs to the longest path that contains it.
var layers = [][]string{
	{"sql/pgerr", "sql/types/numeric", "internal/quota", "internal/stat", "internal/progress", "internal/cluster/link"},
	{"storage", "lockmgr"},
	{"mvcc"},
	{"txn/clock", "txn/xarecord", "txn/feed", "txn/escrow"},
	{"twopc", "txn/shard", "txn/locks", "txn/ssi", "txn/notify", "txn/lease", "txn/standby", "txn/image", "txn/delegate"},
	{"txn/readers"},
	{"txn"},
	{"internal/cluster"},
	{"sql", "pgwire/auth"},
	{"planner", "sql/eval"},
	{"sql/executor"},
	{"sql/syscat", "sql/logical", "sql/routine", "sql/session/settings", "internal/backup"},
	{"sql/admin", "sql/saga", "sql/subscriber", "sql/session/failover", "sql/session/mysqlstate"},
	{"sql/session", "sql/registry"},
	{"internal/check"},
	{"pgwire", "internal/metrics"},
	{"."},
	{"internal/isolab", "internal/testutil", "internal/tools", "sqllogictest"},
	{"cmd", "tests", "examples"},
}

// forbidden lists what a layer may not import although it lies below.
var forbidden = map[string][]string{
	"planner":      {"txn", "storage", "mvcc", "lockmgr", "twopc"}, // it does no I/O
	"sql":          {"mvcc", "lockmgr", "twopc", "txn/clock", "txn/locks", "txn/shard", "txn/ssi", "txn/standby", "txn/xarecord"},
	"sqllogictest": {"sql", "planner", "txn", "pgwire"}, // it must work on any server
}

func within(path, dir string) bool { return path == dir || strings.HasPrefix(path, dir+"/") }

// layerOf returns -1 for a package that is in none.
func layerOf(path string) int {
	found, longest := -1, ""
	for i, layer := range layers {
		for _, dir := range layer {
			if within(path, dir) && len(dir) > len(longest) {
				found, longest = i, dir
			}
		}
	}
	return found
}

// ownPath returns an import path from the module's root, if it is in the module.
func ownPath(path string) (string, bool) {
	if path == module {
		return ".", true
	}
	return strings.CutPrefix(path, module+"/")
}

func TestImportsPointDown(t *testing.T) {
	out, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...").Output()
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(out)) {
		paths := strings.Fields(line)
		importer, _ := ownPath(paths[0])
		if layerOf(importer) < 0 {
			t.Errorf("%s is in no layer", importer)
			continue
		}
		top, _, _ := strings.Cut(importer, "/")
		for _, path := range paths[1:] {
			imported, own := ownPath(path)
			if !own {
				continue
			}
			isForbidden := slices.ContainsFunc(forbidden[top], func(dir string) bool { return within(imported, dir) })
			if isForbidden || layerOf(imported) > layerOf(importer) {
				t.Errorf("%s must not import %s", importer, imported)
			}
		}
	}
}
