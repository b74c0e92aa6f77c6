// Package planted shows that a test can fail, by running it on code with a fault. It is internal to txdb.
package planted

import (
	"encoding/json"
	"errors"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

var build = flag.Bool("sim.faults", false, "check that the simulation catches planted faults (rebuilds the package for each)")

// Fault replaces one piece of a file, whose path is from the test's parent directory.
type Fault struct {
	File, Correct, Faulty string
	// Panic, if set, starts the message with which the code's own check should stop the test.
	Panic string
}

// Check builds the package under test with the fault, through an overlay that leaves
// the sources alone, and requires the named test to fail. Without -sim.faults it only
// checks that the fault still has its place.
func (f Fault) Check(t *testing.T, test string, args ...string) {
	path, err := filepath.Abs(filepath.Join("..", f.File))
	source, readErr := os.ReadFile(path)
	if places := strings.Count(string(source), f.Correct); places != 1 {
		t.Fatalf("the fault has %d places: %v", places, errors.Join(err, readErr))
	} else if !*build {
		t.Skip("slow; run with -sim.faults")
	}
	faulty := filepath.Join(t.TempDir(), "faulty.go")
	overlay := filepath.Join(t.TempDir(), "overlay.json")
	text, err := json.Marshal(map[string]any{"Replace": map[string]string{path: faulty}})
	planted := strings.Replace(string(source), f.Correct, f.Faulty, 1)
	err = errors.Join(err, os.WriteFile(overlay, text, 0o600), os.WriteFile(faulty, []byte(planted), 0o600))
	if err != nil {
		t.Fatal(err)
	}
	out, _ := exec.Command("go", append([]string{
		"test", "-vet=off", "-failfast", "-overlay", overlay, "-run", test + "$", ".",
	}, args...)...).CombinedOutput()
	failure := "--- FAIL: " + test
	if f.Panic != "" {
		failure = "panic: " + f.Panic
	}
	_, verdict, caught := strings.Cut(string(out), failure)
	if !caught {
		t.Fatalf("the fault was not caught:\n%s", out)
	}
	t.Logf("caught: %.300s", strings.Join(strings.Fields(strings.ReplaceAll(verdict, "--- FAIL:", "")), " "))
}
