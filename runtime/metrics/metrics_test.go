package metrics_test

import (
	"errors"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/testutil/promlint"

	"github.com/worktable/worktable/runtime/metrics"
	"github.com/worktable/worktable/tests/operated"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// scrape lints a database's metrics, and returns them by name and label values. A histogram gives its count.
func scrape(t *testing.T, db *operated.DB) map[string]float64 {
	t.Helper()
	registry := prometheus.NewPedanticRegistry()
	must(t, registry.Register(metrics.NewCollector(db)))
	families, err := registry.Gather()
	must(t, err)
	if problems, err := promlint.NewWithMetricFamilies(families).Lint(); err != nil || len(problems) > 0 {
		t.Errorf("promlint gives %v, %v", problems, err)
	}
	values := map[string]float64{}
	for _, family := range families {
		for _, m := range family.Metric {
			name := family.GetName()
			for _, label := range m.Label {
				name += " " + label.GetValue()
			}
			values[name] = m.Gauge.GetValue() + m.Counter.GetValue() + float64(m.Histogram.GetSampleCount())
		}
	}
	return values
}

func TestMetricsFollowTheDatabase(t *testing.T) {
	db, err := operated.OpenDB(t.TempDir())
	must(t, err)
	_, err = db.Post.InsertMany([]operated.Post{{Tags: []string{"a", "b", "c"}}, {}, {}})
	must(t, errors.Join(err, db.Checkpoint(t.Context())))
	view := db.View()
	must(t, db.Post.Delete(3))
	var values map[string]float64
	for range db.Session.All().Watch(t.Context()) {
		values = scrape(t, db)
		break
	}
	for name, want := range map[string]float64{
		"rows Post": 2, "rows User": 0, "commits_total Post": 2, "index_entries Tags Post": 3, "retained_versions Post": 1,
		"watchers Session": 1, "open_views": 1, "checkpoints_total": 1, "failures_total log": 0, "failed": 0, "unsynced_commits": 0,
	} {
		if got, ok := values["worktable_"+name]; !ok || got != want {
			t.Errorf("%s is %v (present: %v), want %v", name, got, ok, want)
		}
	}
	for _, name := range []string{"row_bytes Post", "index_bytes ID Post", "log_bytes", "disk_bytes", "sync_duration_seconds"} {
		if values["worktable_"+name] <= 0 {
			t.Errorf("%s is %v", name, values["worktable_"+name])
		}
	}
	view.Close()
	must(t, db.Close())
	if values := scrape(t, db); values["worktable_rows Post"] != 2 || values["worktable_failed"] != 0 {
		t.Errorf("a closed database gives %v", values)
	}
}

func TestDatabaseInMemoryHasNoMetricsOfAStore(t *testing.T) {
	values := scrape(t, operated.NewDB())
	_, hasRows := values["worktable_rows Post"]
	if _, hasLog := values["worktable_log_bytes"]; hasLog || !hasRows {
		t.Errorf("got %v", values)
	}
}
