//go:build conformance

package conformance

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/txdb/txdb/internal/testutil/harness"
)

func runIn(t *testing.T, dir string, env []string, command ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), env...)
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", command, err, out)
	}
	return string(out)
}

func TestInstall(t *testing.T) {
	root := t.TempDir()
	runIn(t, "../..", []string{"GOBIN=" + filepath.Join(root, "gobin")}, "make", "install", "VERSION=v9", "PREFIX=")
	runIn(t, "../..", nil, "make", "install", "dist", "VERSION=v9", "PREFIX="+filepath.Join(root, "a prefix"), "DIST="+root)
	runIn(t, root, nil, "sh", "-c", "mkdir unpacked && tar -xzf txdb-v9-*.tar.gz -C unpacked --strip-components 1")
	for _, name := range []string{"go/LICENSE", "github.com/cockroachdb/pebble/v2/LICENSE",
		"github.com/pganalyze/pg_query_go/v6/LICENSE.POSTGRESQL"} {
		if _, err := os.Stat(filepath.Join(root, "unpacked", "licences", name)); err != nil {
			t.Error(err)
		}
	}
	t.Chdir(root)
	for _, installed := range []string{"gobin/txdb", "a prefix/bin/txdb", "unpacked/txdb"} {
		if out := runIn(t, root, nil, "./"+installed, "version"); !strings.HasPrefix(out, "txdb v9 ") {
			t.Errorf("%s says %s", installed, out)
		}
		runIn(t, root, nil, "./"+installed, "lab", "show", "G0")
		server, err := harness.StartTxdb("./"+installed, "--memory")
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(server.Kill)
		var local string
		execute(t, server, "SELECT (timestamptz '2024-07-01 12:00Z' AT TIME ZONE 'Asia/Kathmandu')::text", &local)
		if local != "2024-07-01 17:45:00" {
			t.Errorf("%s gives %s", installed, local)
		}
	}
}

// TestImportFromGit has Go fetch the committed tree as it would from the module's host,
// and resolve every import and embedded file. Compiling it all again would take minutes.
func TestImportFromGit(t *testing.T) {
	const module = "github.com/txdb/txdb"
	checkout, _ := filepath.Abs("../..")
	root := t.TempDir()
	runIn(t, root, nil, "git", "init", "-q", "-b", "main", "origin")
	// The working tree is committed afresh, so that a checkout without history serves too.
	git := []string{"GIT_DIR=" + filepath.Join(root, "origin", ".git"), "GIT_WORK_TREE=" + checkout}
	runIn(t, checkout, git, "sh", "-c", "git add -A && git -c user.name=test -c user.email=test@example.com commit -qm test")
	program := `package user; import _ "` + module + `"`
	if err := os.WriteFile(filepath.Join(root, "user.go"), []byte(program), 0o600); err != nil {
		t.Fatal(err)
	}
	env := []string{
		"GOPRIVATE=" + module, "GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url.file://" + root + "/origin.insteadOf",
		"GIT_CONFIG_VALUE_0=https://" + module,
	}
	runIn(t, root, env, "go", "mod", "init", "example.com/user")
	runIn(t, root, env, "go", "get", module+"@main")
	if out := runIn(t, root, env, "go", "list", "-deps", "."); !strings.Contains(out, module+"/pgwire\n") {
		t.Error(out)
	}
}
