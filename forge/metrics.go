package forge

import (
	"context"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/bailey-forge/bailey/forge/internal/access"
	"github.com/bailey-forge/bailey/forge/internal/command"
	"github.com/bailey-forge/bailey/forge/internal/core"
	"github.com/bailey-forge/bailey/forge/internal/ops"
)

// metrics have no label for an actor or a repository, so they do not grow with the forge.
type metrics struct {
	handler       http.Handler
	calls, pushes *prometheus.CounterVec
	active        *prometheus.GaugeVec
	seconds       *prometheus.HistogramVec
}

func newMetrics() *metrics {
	m := &metrics{
		calls: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "bailey_calls_total", Help: "Calls that have ended, over any transport."}, []string{"op", "outcome"}),
		pushes: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "bailey_pushes_total", Help: "Pushes from git clients that the Jailer has judged."}, []string{"verdict"}),
		active: prometheus.NewGaugeVec(prometheus.GaugeOpts{
			Name: "bailey_calls_active", Help: "Calls that are under way, or waiting for their turn."}, []string{"op"}),
		seconds: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "bailey_call_duration_seconds", Help: "How long calls took.", Buckets: prometheus.ExponentialBuckets(0.001, 4, 10)}, []string{"op"}),
	}
	registry := prometheus.NewRegistry()
	registry.MustRegister(m.calls, m.pushes, m.active, m.seconds,
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	m.handler = promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
	return m
}

func (m *metrics) track(op string) (end func(*error)) {
	started, active := time.Now(), m.active.WithLabelValues(op)
	active.Inc()
	return func(err *error) {
		outcome := "ok"
		if *err != nil {
			outcome = command.ProblemOf(*err).Kind
		}
		active.Dec()
		m.calls.WithLabelValues(op, outcome).Inc()
		m.seconds.WithLabelValues(op).Observe(time.Since(started).Seconds())
	}
}

func (f *Forge) serveMetrics(w http.ResponseWriter, r *http.Request) {
	credential, err := f.bearer(r)
	if err == nil {
		err = f.attend(r.Context(), credential, "metrics", func(ctx context.Context, call ops.Call) error {
			return call.Authorize(ctx, core.Need{Permission: access.Administer})
		})
	}
	if err != nil {
		refuseInText(w, statusOf(w, "Bearer", err), err)
		return
	}
	f.metrics.handler.ServeHTTP(w, r)
}
