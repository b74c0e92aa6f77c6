// Package metrics serves a server's Prometheus metrics and health over HTTP. It
// is internal to txdb.
package metrics

import (
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

const (
	requestTimeout = 10 * time.Second
	maxScrapes     = 4
)

// Serve answers /metrics and /healthz in the background, until stop returns.
// unfit says why the server should get no new clients, if that is so.
func Serve(listener net.Listener, source *Source, unfit func() string, log *slog.Logger) (stop func() error) {
	registry := prometheus.NewRegistry()
	registry.MustRegister(source, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	routes := http.NewServeMux()
	routes.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: maxScrapes}))
	routes.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) {
		reason := unfit()
		switch {
		case reason != "":
			http.Error(w, reason, http.StatusServiceUnavailable)
		case source.diskFull():
			_, _ = fmt.Fprintln(w, "ok, but the disk is nearly full")
		default:
			_, _ = fmt.Fprintln(w, "ok")
		}
	})
	server := &http.Server{
		Handler: routes, ReadTimeout: requestTimeout, WriteTimeout: requestTimeout,
		ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
	done := make(chan error, 1)
	go func() { done <- server.Serve(listener) }()
	return func() error {
		err := server.Close()
		source.stop()
		if served := <-done; !errors.Is(served, http.ErrServerClosed) {
			err = served
		}
		return err
	}
}
