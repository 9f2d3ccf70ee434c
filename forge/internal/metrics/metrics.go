// Package metrics counts a forge's calls, pushes and spend for Prometheus.
package metrics

import (
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/bailey-forge/bailey/forge/internal/command"
)

// Metrics have no label for an actor or a repository, so they do not grow with the forge.
type Metrics struct {
	Handler       http.Handler // serves them to anyone
	registry      *prometheus.Registry
	calls, pushes *prometheus.CounterVec
	tokens        *prometheus.CounterVec
	cost          prometheus.Counter
	active        *prometheus.GaugeVec
	seconds       *prometheus.HistogramVec
}

// New starts all counts at zero.
func New() *Metrics {
	m := &Metrics{
		calls: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "bailey_calls_total", Help: "Calls that have ended, over any transport."}, []string{"op", "outcome"}),
		pushes: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "bailey_pushes_total", Help: "Pushes from git clients that the Jailer has judged."}, []string{"verdict"}),
		tokens: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "bailey_model_tokens_total", Help: "Tokens that runs have spent on models. Input leaves out what was cached."}, []string{"kind"}),
		cost: prometheus.NewCounter(prometheus.CounterOpts{
			Name: "bailey_model_cost_total", Help: "What those tokens have cost, in the currency of the models' prices."}),
		active: prometheus.NewGaugeVec(prometheus.GaugeOpts{
			Name: "bailey_calls_active", Help: "Calls that are under way, or waiting for their turn."}, []string{"op"}),
		seconds: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "bailey_call_duration_seconds", Help: "How long calls took.", Buckets: prometheus.ExponentialBuckets(0.001, 4, 10)}, []string{"op"}),
	}
	m.registry = prometheus.NewRegistry()
	m.registry.MustRegister(m.calls, m.pushes, m.tokens, m.cost, m.active, m.seconds,
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	m.Handler = promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{})
	return m
}

// WatchJobs shows the load of runs and checks. Call it once.
func (m *Metrics) WatchJobs(load func() (waiting, placed, room int)) {
	for i, gauge := range []prometheus.GaugeOpts{
		{Name: "bailey_jobs_waiting", Help: "Runs and checks that wait for a slot, or for a node of the cluster."},
		{Name: "bailey_jobs_placed", Help: "Runs and checks that have a worker."},
		{Name: "bailey_jobs_room", Help: "How many runs and checks can execute at once."},
	} {
		m.registry.MustRegister(prometheus.NewGaugeFunc(gauge, func() float64 {
			waiting, placed, room := load()
			return float64([]int{waiting, placed, room}[i])
		}))
	}
}

// Track counts a call as under way until end is called with its outcome.
func (m *Metrics) Track(op string) (end func(error)) {
	started, active := time.Now(), m.active.WithLabelValues(op)
	active.Inc()
	return func(err error) {
		outcome := "ok"
		if err != nil {
			outcome = command.ProblemOf(err).Kind
		}
		active.Dec()
		m.calls.WithLabelValues(op, outcome).Inc()
		m.seconds.WithLabelValues(op).Observe(time.Since(started).Seconds())
	}
}

// CountPush counts a push that the Jailer has judged.
func (m *Metrics) CountPush(verdict string) { m.pushes.WithLabelValues(verdict).Inc() }

// CountSpend counts tokens and their cost. A counter cannot go down, so it ignores a provider that lowers its report.
func (m *Metrics) CountSpend(input, cached, output int, cost float64) {
	for kind, tokens := range map[string]int{"input": input, "cached": cached, "output": output} {
		m.tokens.WithLabelValues(kind).Add(float64(max(tokens, 0)))
	}
	m.cost.Add(max(cost, 0))
}
