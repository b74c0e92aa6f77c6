//go:build conformance

package conformance

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
)

var articles = []struct{ title, content string }{
	{"Timetables", "<p>The last <b>ferry</b> leaves at nine.</p>"},
	{"Ferries in winter", "<p>Ice closes the northern harbour.</p>"},
	{"Bread", "<p>Let the dough rise overnight.</p>"},
	{"A new harbour", "<p>It opens in spring.</p>"},
}

// serveFeed serves the first articles. Every link leads back to the same server.
func serveFeed(published *atomic.Int32) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/feed.xml" {
			http.NotFound(w, r)
			return
		}
		feed := `<rss version="2.0"><channel><title>Coast news</title><link>http://` + r.Host + `/</link>`
		for i, a := range articles[:published.Load()] {
			feed += fmt.Sprintf(`<item><title>%s</title><link>http://%s/%d</link><description><![CDATA[%s]]></description></item>`,
				a.title, r.Host, i, a.content)
		}
		_, _ = io.WriteString(w, feed+"</channel></rss>") // Miniflux reports a feed that is cut short
	}
}

// miniflux is a client of the API of a running Miniflux.
type miniflux struct {
	database
	client *http.Client
}

const minifluxUser, minifluxPassword = "admin", "not-a-secret"

func startMiniflux(d database, program string) miniflux {
	socket := filepath.Join(d.TempDir(), "s")
	cmd := d.command("", program)
	// By default it fetches nothing from loopback, where the test's feed is.
	cmd.Env = append(cmd.Env, "RUN_MIGRATIONS=1", "CREATE_ADMIN=1", "ADMIN_USERNAME="+minifluxUser, "ADMIN_PASSWORD="+minifluxPassword,
		"LISTEN_ADDR="+socket, "FETCHER_ALLOW_PRIVATE_NETWORKS=1")
	d.background(cmd)
	dial := func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", socket)
	}
	m := miniflux{d, &http.Client{Transport: &http.Transport{DialContext: dial}}}
	d.await(func(context.Context) error { return m.try("GET", "/v1/me", "", nil) })
	return m
}

func (m miniflux) try(method, path, body string, result any) error {
	request, err := http.NewRequestWithContext(m.Context(), method, "http://localhost"+path, strings.NewReader(body))
	if err != nil {
		return err
	}
	request.SetBasicAuth(minifluxUser, minifluxPassword)
	response, err := m.client.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }() // it has been read
	reply, err := io.ReadAll(response.Body)
	if response.StatusCode >= http.StatusMultipleChoices {
		return fmt.Errorf("%s %s: %s %s", method, path, response.Status, reply)
	}
	if err != nil || result == nil {
		return err
	}
	return json.Unmarshal(reply, result)
}

func (m miniflux) call(method, path, body string, result any) {
	m.Helper()
	if err := m.try(method, path, body, result); err != nil {
		m.Fatal(err)
	}
}

// requireEntries checks the titles of the entries that a filter finds, and returns their ids.
func (m miniflux) requireEntries(filter string, want ...string) (ids []int) {
	m.Helper()
	var found struct {
		Entries []struct {
			ID    int
			Title string
		}
	}
	m.call("GET", "/v1/entries?"+filter, "", &found)
	var titles []string
	for _, e := range found.Entries {
		titles = append(titles, e.Title)
		ids = append(ids, e.ID)
	}
	if !slices.Equal(titles, want) {
		m.Fatalf("%s: got %q, want %q", filter, titles, want)
	}
	return ids
}

func search(query string) string { return "order=title&search=" + url.QueryEscape(query) }

func TestAppMiniflux(t *testing.T) { withPair(t, testMinifluxOn) }

func testMinifluxOn(t *testing.T, p *pair) {
	program := buildGoApp(t, "miniflux.app/v2")
	p.check(t, "reader", func(d database) { testMiniflux(d, program) })
}

func testMiniflux(d database, program string) {
	var published atomic.Int32
	published.Store(3)
	site := httptest.NewServer(serveFeed(&published))
	d.Cleanup(site.Close)
	m := startMiniflux(d, program)

	var feed struct {
		ID int `json:"feed_id"`
	}
	m.call("POST", "/v1/feeds", `{"category_id": 1, "feed_url": "`+site.URL+`/feed.xml"}`, &feed)
	feedPath := fmt.Sprint("/v1/feeds/", feed.ID)
	m.requireEntries(search("ferry"), "Ferries in winter", "Timetables")
	m.requireEntries(search(`"northern harbours" -bread`), "Ferries in winter")
	m.requireEntries(search("spring"))

	published.Store(4)
	m.call("PUT", feedPath+"/refresh", "", nil)
	ids := m.requireEntries(search("harbour"), "A new harbour", "Ferries in winter")
	m.call("PUT", "/v1/entries", fmt.Sprintf(`{"entry_ids": [%d, %d], "status": "read"}`, ids[0], ids[1]), nil)
	m.call("PUT", fmt.Sprintf("/v1/entries/%d/bookmark", ids[0]), "", nil)
	m.requireEntries("status=unread&order=title&direction=asc", "Bread", "Timetables")
	m.requireEntries("starred=true", "A new harbour")
	for _, path := range []string{"/v1/feeds", "/v1/feeds/counters", "/v1/categories?counts=true", "/v1/export"} {
		m.call("GET", path, "", nil)
	}
	if log := d.output(d.command("", "sh", "-c", `"$0" -run-cleanup-tasks 2>&1`, program)); strings.Contains(log, "ERROR") {
		d.Error(log)
	}
	m.call("DELETE", feedPath, "", nil)
	m.requireEntries("")
}
