package isolab

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// fenced returns the first code block of a page that holds a phrase.
func fenced(t *testing.T, path, phrase string) string {
	page, err := os.ReadFile("../../" + path)
	if err != nil {
		t.Fatal(err)
	}
	for i, block := range strings.Split(string(page), "```") {
		if i%2 == 1 && strings.Contains(block, phrase) {
			return block
		}
	}
	t.Fatalf("%s has no code block with %q", path, phrase)
	return ""
}

func TestDocsShowRealOutput(t *testing.T) {
	l := newLab()
	l.Format = "text"
	shows := func(err error, documented string) {
		t.Helper()
		if got := output(l); err != nil || !strings.Contains(got, documented) {
			t.Errorf("%v: the docs have%s\nand the lab prints\n%s", err, documented, got)
		}
	}
	shows(l.Matrix(t.Context()), fenced(t, "README.md", "G2-item"))
	const command = "\n$ txdb lab explore tickets.spec"
	path := writeSpec(t, fenced(t, "docs/lab.md", "CREATE TABLE tickets"))
	shows(l.Explore(t.Context(), path, everything), strings.TrimPrefix(fenced(t, "docs/lab.md", command), command))
}

func TestDocsShowRealRace(t *testing.T) {
	t.Parallel()
	buy := filepath.Join(t.TempDir(), "buy")
	if out, err := exec.CommandContext(t.Context(), "go", "build", "-o", buy, "../../examples/shop/go").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	l := newLab()
	l.Format = "text"
	err := l.Race(t.Context(), shopFlags(buy+" ann", buy+" bob"))
	got := output(l)
	const tutorial = "docs/lab.md"
	for _, documented := range []string{fenced(t, tutorial, "bob.3"), fenced(t, tutorial, "Proved"), fenced(t, "README.md", "Proved")} {
		if ExitStatus(err) != 1 || !strings.Contains(got, documented) {
			t.Errorf("%v: the docs have%s\nand the lab prints\n%s", err, documented, got)
		}
	}
}
