package metrics

import (
	"io"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"testing"
)

// get serves a Source that has no engine, and returns the answer to one request.
func get(t *testing.T, unfit, path string) (status int, body string) {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	stop := Serve(listener, &Source{}, func() string { return unfit }, slog.New(slog.DiscardHandler))
	defer func() {
		if err := stop(); err != nil {
			t.Errorf("stop: %v", err)
		}
	}()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+listener.Addr().String()+path, nil)
	if err != nil {
		t.Fatal(err)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	return response.StatusCode, string(text)
}

func TestHealth(t *testing.T) {
	for _, c := range []struct {
		unfit  string
		status int
		body   string
	}{
		{"", http.StatusOK, "ok\n"},
		{"shutting down", http.StatusServiceUnavailable, "shutting down\n"},
	} {
		status, body := get(t, c.unfit, "/healthz")
		if status != c.status || body != c.body {
			t.Errorf("unfit %q: got %d %q, want %d %q", c.unfit, status, body, c.status, c.body)
		}
	}
}

// A cluster's node has no engine unless it is the SQL leader.
func TestWithoutAnEngineOnlyTheProcessIsReported(t *testing.T) {
	status, body := get(t, "", "/metrics")
	if status != http.StatusOK || !strings.Contains(body, "\ngo_goroutines ") || strings.Contains(body, "\ntxdb_") {
		t.Errorf("got %d:\n%s", status, body)
	}
}
