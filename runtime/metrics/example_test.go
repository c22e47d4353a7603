package metrics_test

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/worktable/worktable/runtime/metrics"
	"github.com/worktable/worktable/tests/operated"
)

func ExampleNewCollector() {
	db := operated.NewDB() // any generated database

	// The label is needed only if the program has several databases.
	registry := prometheus.WrapRegistererWith(prometheus.Labels{"database": "blog"}, prometheus.DefaultRegisterer)
	registry.MustRegister(metrics.NewCollector(db))
}
