//go:build conformance

package conformance

import (
	"bufio"
	"bytes"
	"encoding/json"
	"flag"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"
)

var screenshots = flag.String("screenshots", "", "directory to save pictures of the lab's reports in")

// browser drives headless Chromium by the WebDriver protocol.
type browser struct {
	t   *testing.T
	url string
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func startBrowser(t *testing.T) *browser {
	chromium, err := exec.LookPath("chromium")
	must(t, err)
	profile := t.TempDir()
	driver := exec.Command("chromedriver", "--port=0")
	stdout, err := driver.StdoutPipe()
	must(t, err)
	must(t, driver.Start())
	t.Cleanup(func() { _, _ = driver.Process.Kill(), driver.Wait() })
	b, started := &browser{t: t}, regexp.MustCompile(`successfully on port (\d+)`)
	for lines := bufio.NewScanner(stdout); b.url == "" && lines.Scan(); {
		if port := started.FindStringSubmatch(lines.Text()); port != nil {
			b.url = "http://127.0.0.1:" + port[1] + "/session"
		}
	}
	args := []string{"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--disable-sync", "--hide-scrollbars", "--user-data-dir=" + profile}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox") // or it does not start
	}
	var session struct{ SessionID string }
	b.call("POST", "", object{"capabilities": object{"alwaysMatch": object{"goog:chromeOptions": object{"binary": chromium,
		"args": args}}}}, &session)
	b.url += "/" + session.SessionID
	t.Cleanup(func() { b.call("DELETE", "", object{}, nil) })
	return b
}

type object = map[string]any

func (b *browser) call(method, path string, body object, result any) {
	b.t.Helper()
	text, err := json.Marshal(body)
	must(b.t, err)
	request, err := http.NewRequest(method, b.url+path, bytes.NewReader(text))
	must(b.t, err)
	response, err := http.DefaultClient.Do(request)
	must(b.t, err)
	defer func() { _ = response.Body.Close() }()
	text, err = io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusOK {
		b.t.Fatalf("%s %v: %v %.500s", path, body, err, text)
	}
	must(b.t, json.Unmarshal(text, &struct{ Value any }{result}))
}

func (b *browser) devTools(command string, params object, result any) {
	b.call("POST", "/goog/cdp/execute", object{"cmd": command, "params": params}, result)
}

func (b *browser) open(page string) {
	path := filepath.Join(b.t.TempDir(), "report.html")
	must(b.t, os.WriteFile(path, []byte(page), 0o600))
	b.call("POST", "/url", object{"url": "file://" + path}, nil)
}

// screen sets the size of the window, and whether it shows colour.
func (b *browser) screen(width, height int, colour bool) {
	b.devTools("Emulation.setDeviceMetricsOverride", object{"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false}, nil)
	b.devTools("Emulation.setEmulatedVisionDeficiency", object{"type": map[bool]string{true: "none", false: "achromatopsia"}[colour]}, nil)
}

func (b *browser) evaluate(script string, result any, args ...any) {
	b.t.Helper()
	b.call("POST", "/execute/sync", object{"script": script, "args": append([]any{}, args...)}, result)
}

const visible = "const all = [...document.querySelectorAll(arguments[0])].filter(e => e.checkVisibility({visibilityProperty: true}));"

// click clicks the first match that can be seen.
func (b *browser) click(selector string) {
	b.t.Helper()
	var element map[string]string
	b.evaluate(visible+"return all[0]", &element, selector)
	if len(element) == 0 {
		b.t.Fatalf("nothing to click matches %s", selector)
	}
	for _, id := range element {
		b.call("POST", "/element/"+id+"/click", object{}, nil)
	}
}

// text returns the text of the matches that can be seen.
func (b *browser) text(selector string) (text string) {
	b.evaluate(visible+`return all.map(e => e.innerText ?? e.textContent).join("|").replace(/\s+/g, " ")`, &text, selector)
	return text
}

func (b *browser) screenshot(name string) {
	if *screenshots != "" {
		var picture struct{ Data []byte }
		b.devTools("Page.captureScreenshot", object{}, &picture)
		must(b.t, os.WriteFile(filepath.Join(*screenshots, name+".png"), picture.Data, 0o644))
	}
}
