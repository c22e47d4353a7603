// Package metrics gives a database's figures to Prometheus. A program that does not import it links no
// Prometheus code.
//
// A scrape reads counters only, so it costs the same at any size of table and does no I/O.
package metrics

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/worktable/worktable/internal/engine"
	"github.com/worktable/worktable/persist"
	"github.com/worktable/worktable/wal"
)

// A Database is any generated database, as NewDB and OpenDB return it.
type Database interface{ engine.Holder }

// NewCollector returns the collector of a database. To register several in one registry, tell them
// apart with [prometheus.WrapRegistererWith].
func NewCollector(db Database) prometheus.Collector { return collector{engine.Of(db)} }

type collector struct{ db *engine.DB }

// A metric is a family of series.
type metric struct {
	desc *prometheus.Desc
	kind prometheus.ValueType
}

func gauge(name, help string, labels ...string) metric {
	return metric{prometheus.NewDesc("worktable_"+name, help, labels, nil), prometheus.GaugeValue}
}

func counter(name, help string, labels ...string) metric {
	return metric{prometheus.NewDesc("worktable_"+name, help, labels, nil), prometheus.CounterValue}
}

var (
	rows         = gauge("rows", "Rows in the table.", "table")
	rowBytes     = gauge("row_bytes", "Memory of the table's encoded rows.", "table")
	commits      = counter("commits_total", "Commits that changed the table.", "table")
	retained     = gauge("retained_versions", "Old versions of rows that views and running queries keep in memory.", "table")
	watchers     = gauge("watchers", "Watches that follow the table.", "table")
	indexEntries = gauge("index_entries", "Entries in the index.", "table", "index")
	indexBytes   = gauge("index_bytes", "Memory of the index.", "table", "index")

	openViews  = gauge("open_views", "Views that have not been closed.")
	oldestView = gauge("oldest_view_age_seconds", "Age of the oldest open view, or 0 if there is none.")

	logBytes     = gauge("log_bytes", "Size of the log that no checkpoint covers yet.")
	debt         = gauge("compaction_debt_bytes", "Disk space that a compaction would free.")
	diskBytes    = gauge("disk_bytes", "Size of all the store's files.")
	historyBytes = gauge("history_bytes", "Size of the files that keep history.")
	unsynced     = gauge("unsynced_commits", "Commits in the log that are not on disk yet.")
	written      = counter("written_bytes_total", "Bytes written to the store's files.")
	checkpoints  = counter("checkpoints_total", "Checkpoints that were completed.")
	compactions  = counter("compactions_total", "Compactions that were completed.")
	failures     = counter("failures_total", "Failed writes and syncs of the log, and failed rounds of background work.", "source")
	refusing     = gauge("refusing_writes", "1 while the store refuses writes, for a cause that may pass or for good.")
	failed       = gauge("failed", "1 if the store refuses writes until it is opened again.")

	syncSeconds = prometheus.NewDesc("worktable_sync_duration_seconds", "Time that a sync of the log takes.", nil, nil)
)

// Describe goes by a collection, since which series a database has never changes.
func (c collector) Describe(descs chan<- *prometheus.Desc) { prometheus.DescribeByCollect(c, descs) }

func (c collector) Collect(metrics chan<- prometheus.Metric) {
	out := sink(metrics)
	for _, t := range c.db.Tables() {
		out.table(t)
	}
	views, oldest := c.db.OpenViews()
	out.send(openViews, float64(views))
	out.send(oldestView, oldest.Seconds())
	if store := c.db.Store(); store != nil {
		out.store(store.Stats())
	}
}

type sink chan<- prometheus.Metric

func (s sink) send(m metric, value float64, labels ...string) {
	s <- prometheus.MustNewConstMetric(m.desc, m.kind, value, labels...)
}

func (s sink) table(t *engine.Table) {
	name, stats := t.Plan().Table.Name, t.Stats()
	s.send(rows, float64(stats.Rows), name)
	s.send(rowBytes, float64(stats.RowBytes), name)
	s.send(commits, float64(stats.Commits), name)
	s.send(retained, float64(stats.Retained), name)
	s.send(watchers, float64(stats.Watchers), name)
	for i, x := range t.Plan().Indexes {
		s.send(indexEntries, float64(stats.Indexes[i].Entries), name, x.Name)
		s.send(indexBytes, float64(stats.Indexes[i].Bytes), name, x.Name)
	}
}

func (s sink) store(stats persist.Stats) {
	s.send(logBytes, float64(stats.LogBytes))
	s.send(debt, float64(stats.CompactionDebt))
	s.send(diskBytes, float64(stats.DiskBytes))
	s.send(historyBytes, float64(stats.HistoryBytes))
	s.send(unsynced, float64(stats.LastEvent-min(stats.SyncedEvent, stats.LastEvent)))
	s.send(written, float64(stats.BytesWritten))
	s.send(checkpoints, float64(stats.Checkpoints))
	s.send(compactions, float64(stats.Compactions))
	s.send(failures, float64(stats.Log.Failures), "log")
	s.send(failures, float64(stats.JobFailures), "background")
	s.send(refusing, oneIf(stats.Refusing))
	s.send(failed, oneIf(stats.Failed))
	s <- syncHistogram(stats.Log)
}

func oneIf(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}

// syncHistogram adds the log's buckets up, as Prometheus has them. The last has no bound, so the count
// stands for it.
func syncHistogram(h wal.Health) prometheus.Metric {
	buckets, below := map[float64]uint64{}, uint64(0)
	for i, syncs := range h.SyncBuckets[:len(h.SyncBuckets)-1] {
		below += uint64(syncs)
		buckets[wal.SyncBound(i).Seconds()] = below
	}
	return prometheus.MustNewConstHistogram(syncSeconds, uint64(h.Syncs), h.SyncTime.Seconds(), buckets)
}
