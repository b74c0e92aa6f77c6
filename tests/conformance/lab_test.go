//go:build conformance

package conformance

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// lab runs "txdb lab", which must end with the given status, and returns its report.
func lab(t *testing.T, status int, args ...string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), *binary, append([]string{"lab"}, args...)...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if cmd.ProcessState.ExitCode() != status {
		t.Fatalf("lab %s: %v, want status %d\n%s\n%.2000s", args, err, status, &stderr, out)
	}
	return string(out)
}

func TestLabOnPostgres(t *testing.T) {
	server := startPostgres(t)
	dsn := "--dsn=" + server.URL("postgres")
	var matrix struct {
		Levels map[string]map[string]struct{ Result string }
	}
	must(t, json.Unmarshal([]byte(lab(t, 0, dsn, "--format=json")), &matrix))
	// Hermitage's rows. PostgreSQL runs READ UNCOMMITTED as READ COMMITTED.
	allowed := map[string]string{
		"READ UNCOMMITTED": "PMP P4 G-single G2-item G2", "READ COMMITTED": "PMP P4 G-single G2-item G2",
		"REPEATABLE READ": "G2-item G2", "SERIALIZABLE": "",
	}
	if len(matrix.Levels) != len(allowed) {
		t.Errorf("the matrix has %d levels", len(matrix.Levels))
	}
	for level, anomalies := range allowed {
		for _, anomaly := range strings.Fields("G0 G1a G1b G1c OTV PMP P4 G-single G2-item G2") {
			want := map[bool]string{true: "occurs", false: "prevented"}[slices.Contains(strings.Fields(anomalies), anomaly)]
			if got := matrix.Levels[level][anomaly].Result; got != want {
				t.Errorf("%s at %s: got %q, want %s", anomaly, level, got, want)
			}
		}
	}
	lab(t, 1, "explore", dsn, "../../examples/on-call.spec", "--level=repeatable-read")
	lab(t, 0, "explore", dsn, "../../examples/on-call.spec", "--level=serializable")
	lab(t, 1, "explore", dsn, "../../examples/transfer.spec", "--level=read-committed")
	lab(t, 0, "explore", dsn, "../../examples/transfer-optimistic.spec", "--level=read-committed")
	for _, level := range []string{"read-committed", "repeatable-read", "serializable"} {
		lab(t, 0, "stress", dsn, "--transactions=500", "--level="+level)
	}
	lab(t, 1, "explore", dsn, "../../examples/outbox.spec", "--level=serializable")
	lab(t, 0, "explore", dsn, "../../examples/sign-up.spec", "--level=read-committed")
	lab(t, 0, "cost", dsn, "--rows=10", "--duration=100ms")
	var left int
	execute(t, server, "SELECT count(*) FROM pg_database WHERE datname LIKE 'txdb%'", &left)
	if left != 0 {
		t.Errorf("%d scratch databases are left", left)
	}
}

// bothServers runs a test with the flag for the embedded server, and with that for PostgreSQL.
func bothServers(t *testing.T, test func(t *testing.T, server string)) {
	t.Run("txdb", func(t *testing.T) { test(t, "--shards=3") })
	t.Run("postgres", func(t *testing.T) { test(t, "--dsn="+startPostgres(t).URL("postgres")) })
}

func TestLabCases(t *testing.T) {
	table, err := os.ReadFile(filepath.Join(*suites, "lab", "expected.tsv"))
	must(t, err)
	bothServers(t, func(t *testing.T, server string) {
		for _, line := range strings.Split(strings.TrimSpace(string(table)), "\n")[1:] {
			fields := strings.Fields(line)
			status, err := strconv.Atoi(fields[2])
			must(t, err)
			if fields[1] == "snapshot" && strings.HasPrefix(server, "--dsn") {
				fields[1] = "repeatable-read"
			}
			lab(t, status, "explore", server, filepath.Join(*suites, "lab", fields[0]+".spec"), "--level="+fields[1])
		}
	})
}

const shop = "../../examples/shop/"

// goShop returns the arguments that race two buyers in the Go example.
func goShop(t *testing.T, flags string) []string {
	buy := filepath.Join(t.TempDir(), "buy")
	must(t, exec.CommandContext(t.Context(), "go", "build", "-o", buy, shop+"go").Run())
	return []string{"race", "--setup", shop + "shop.sql", "--actor", buy + flags + " ann", "--actor", buy + flags + " bob"}
}

func pythonShop(_ *testing.T, flags string) []string {
	request := *newPython + ` -c 'import http.client, os, sys
web = http.client.HTTPConnection("127.0.0.1", int(os.environ["PORT"]))
web.request("POST", "/buy/" + sys.argv[1])
print(web.getresponse().read())' `
	return []string{
		"race", "--setup", shop + "shop.sql", "--app", *newPython + " " + shop + "python/shop.py" + flags,
		"--actor", request + "ann", "--actor", request + "bob",
	}
}

func TestLabFindsTheOversell(t *testing.T) {
	bothServers(t, func(t *testing.T, server string) {
		for _, arguments := range []func(*testing.T, string) []string{goShop, pythonShop} {
			report := lab(t, 1, append(arguments(t, ""), server, "--invariant", "SELECT count(*) <= 1 FROM orders")...)
			_, fixes, _ := strings.Cut(report, "Proved")
			if !strings.Contains(report, "The invariant is broken") || !strings.Contains(fixes, "Add FOR UPDATE to SELECT stock") {
				t.Error(report)
			}
			lab(t, 0, append(arguments(t, " --fixed"), server)...)
		}
	})
}

func TestLabRunsIsolationSuite(t *testing.T) {
	specs, _ := filepath.Glob(filepath.Join(*suites, "isolation", "specs", "*.spec"))
	if len(specs) == 0 {
		t.Fatalf("no isolation specs under %q", *suites)
	}
	for _, spec := range specs {
		t.Run(filepath.Base(spec), func(t *testing.T) {
			t.Parallel() // some specs only wait
			var report struct{ Permutations []struct{ Steps []string } }
			must(t, json.Unmarshal([]byte(lab(t, 0, "run", spec, "--format=json", "--set=txdb.repeatable_read=snapshot")), &report))
			text, err := os.ReadFile(spec)
			must(t, err)
			if listed := strings.Count(string(text), "\npermutation"); len(report.Permutations) == 0 ||
				listed > 0 && listed != len(report.Permutations) {
				t.Errorf("%s lists %d permutations, and %d ran", spec, listed, len(report.Permutations))
			}
		})
	}
}

func (b *browser) shows(selector, want string) {
	b.t.Helper()
	if got := b.text(selector); got != want {
		b.t.Errorf("%s shows %q, want %q", selector, got, want)
	}
}

// fitsNarrowScreen also checks that the page has loaded nothing.
func (b *browser) fitsNarrowScreen(name string) {
	b.t.Helper()
	b.screen(380, 1500, false)
	var page struct{ Width, Requests int }
	b.evaluate("document.querySelector(':target')?.scrollIntoView(); "+
		"return {width: document.documentElement.scrollWidth, requests: performance.getEntriesByType('resource').length}",
		&page)
	if page.Width > 380 || page.Requests > 0 {
		b.t.Errorf("%s: %+v", name, page)
	}
	b.screenshot(name + "-narrow")
	b.screen(1200, 760, true)
}

func TestLabReportInBrowser(t *testing.T) {
	b := startBrowser(t)
	b.screen(1200, 760, true)
	b.open(lab(t, 0, "--format=html", "--shards=3"))
	b.shows(".cell", "")
	b.screenshot("matrix")
	b.fitsNarrowScreen("matrix")

	b.click(`a[href="#snapshot-g2-item"]`)
	b.shows(".cell h2", "G2-item (item anti-dependency cycle, A5B, write skew) at SNAPSHOT")
	b.shows(".arrow text", "rw|rw")
	b.shows(".conclusion", "Committed transactions form a cycle, so no serial order fits.")
	b.screenshot("write-skew")
	b.click(`a[href="#matrix"]`)

	b.click(`a[href="#read-committed-p4"]`)
	b.click(".next") // back to the start
	b.shows(".version", "(1, 100) setup, current")
	b.shows(".locks li", "None.")
	b.shows(".outcome", "")
	for range 6 {
		b.click(".next")
	}
	b.shows(".caption", "after T2: write2")
	b.shows(".outcome.wait", "waits for T1")
	b.shows(".version", "(1, 100) setup, current|(1, 110) T1, uncommitted")
	if locks := b.text(".locks li"); !strings.Contains(locks, "T1 holds accounts (id)=(1)") ||
		!strings.Contains(locks, "T2 waits for accounts (id)=(1)") {
		t.Errorf("the locks are %q", locks)
	}
	b.screenshot("lost-update")
	b.fitsNarrowScreen("lost-update")
	b.click(".back")
	b.shows(".outcome.wait", "")

	b.open(lab(t, 0, "cost", "--format=html", "--duration=100ms", "--rows=1000,10,2"))
	var points int
	b.evaluate("return document.querySelectorAll('.chart .series path').length", &points)
	if points != 4*8*3 {
		t.Errorf("4 charts of 8 levels and 3 sizes have %d points", points)
	}
	b.screenshot("cost")
	b.fitsNarrowScreen("cost")

	b.open(lab(t, 0, "explore", "../../examples/on-call.spec", "--format=html"))
	b.screenshot("explore")
	b.fitsNarrowScreen("explore")

	b.open(lab(t, 1, append(goShop(t, ""), "--format=html")...))
	b.shows(".arrow text", "rw|ww")
	b.screenshot("race")
	b.fitsNarrowScreen("race")

	const markup = `</pre><img src=x onerror=alert(1)><script>document.title=1</script>`
	spec := filepath.Join(t.TempDir(), "markup.spec")
	must(t, os.WriteFile(spec, []byte(`setup { CREATE TABLE "<img>" (v text PRIMARY KEY) }
		session "<img>" step "<script>" { INSERT INTO "<img>" VALUES ('`+markup+`') RETURNING v }`), 0o600))
	b.open(lab(t, 0, "run", spec, "--format=html"))
	b.shows(".outcome", "v = "+markup)
	b.shows(".version code", markup)
	var elements int
	b.evaluate("return document.querySelectorAll('img, script').length", &elements)
	if elements > 0 {
		t.Errorf("a user's text made %d elements", elements)
	}
	b.fitsNarrowScreen("markup")
}
