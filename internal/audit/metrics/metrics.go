// Package metrics serves a session's counts to Prometheus, and its readiness to whoever runs it.
package metrics

import (
	"fmt"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/sandboxfs/sandboxfs/internal/audit"
)

// Server answers /metrics and /readyz.
type Server struct {
	// Ready is whether the mount answers.
	Ready     atomic.Bool
	decisions *prometheus.CounterVec
	http      *http.Server
}

// Listen serves on a TCP address until Close.
func Listen(address string) (*Server, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("cannot serve metrics: %w; give --listen a free address, such as 127.0.0.1:9400", err)
	}
	// No label is the agent's text, so their number is bounded.
	s := &Server{decisions: prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "sandboxfs_decisions_total", Help: "Decisions that were put to the log, except those on hidden paths.",
	}, []string{"verdict", "guard", "op"})}
	registry := prometheus.NewRegistry()
	registry.MustRegister(s.decisions, collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: 4}))
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if !s.Ready.Load() {
			http.Error(w, "the mount is not being served", http.StatusServiceUnavailable)
		}
	})
	s.http = &http.Server{Handler: mux, ReadTimeout: 10 * time.Second, WriteTimeout: 10 * time.Second}
	go s.http.Serve(listener) //nolint:errcheck // it ends with Close
	return s, nil
}

// Count notes one decision. One on a hidden path is left out: an agent that shares the server's
// network, as in a pod, could learn from the count which names are hidden.
func (s *Server) Count(r *audit.Record) {
	if !r.Hidden {
		s.decisions.WithLabelValues(r.Verdict, r.Guard, r.Op).Inc()
	}
}

// Close stops serving.
func (s *Server) Close() { _ = s.http.Close() }
