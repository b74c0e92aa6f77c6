//go:build conformance

package conformance

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/txdb/txdb/internal/testutil/harness"
)

// The tests whose names start with TestApp run real applications, unmodified. "make apps" runs them all.

const (
	goApps   = "apps/go"
	nodeApps = "apps/node"
	rubyApps = "apps/ruby"
)

// buildGoApp returns the path of a program that it has built.
func buildGoApp(t *testing.T, importPath string) string {
	program := filepath.Join(t.TempDir(), "app")
	runIn(t, goApps, nil, "go", "build", "-o", program, importPath)
	return program
}

// background starts a program that runs until the test ends. It returns a function that gives what the program has printed.
func (d database) background(cmd *exec.Cmd) (output func() string) {
	log, err := os.Create(filepath.Join(d.TempDir(), "log"))
	if err != nil {
		d.Fatal(err)
	}
	cmd.Stdout = log
	cmd.Stderr = log
	if err := cmd.Start(); err != nil {
		d.Fatal(err)
	}
	output = func() string {
		text, err := os.ReadFile(log.Name())
		if err != nil {
			d.Error(err)
		}
		return string(text)
	}
	d.Cleanup(func() {
		_ = cmd.Wait() // the end of the test's context has killed it
		if d.Failed() {
			d.Logf("%s:\n%s", cmd, output())
		}
		if err := log.Close(); err != nil {
			d.Error(err)
		}
	})
	return output
}

func (d database) await(check func(context.Context) error) {
	d.Helper()
	if err := harness.Await(d.Context(), check); err != nil {
		d.Fatal(err)
	}
}

// TestAppSources checks the types in the programs under apps/. Those in Ruby are checked as they run.
func TestAppSources(t *testing.T) {
	runIn(t, goApps, nil, "go", "vet", "./...")
	runIn(t, nodeApps, nil, "node", "node_modules/typescript/bin/tsc")
}

func TestAppORMs(t *testing.T) { withPair(t, testORMs) }

// testORMs runs programs that check their own results, and then print what the library makes of the whole schema.
func testORMs(t *testing.T, p *pair) {
	for _, name := range []string{"knex", "sequelize", "typeorm"} {
		p.compare(t, name, func(d database) string { return d.output(d.command(nodeApps, "node", name+".js")) })
	}
	p.compare(t, "activerecord", func(d database) string {
		cmd := d.command(rubyApps, "ruby", "-r", "rbs/test/setup", "library.rb")
		cmd.Env = append(cmd.Env, "RBS_TEST_TARGET=Scenario", "RBS_TEST_OPT=-I sig", "RBS_TEST_LOGLEVEL=error")
		return d.output(cmd)
	})
}
