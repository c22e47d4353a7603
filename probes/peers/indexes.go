package main

import (
	"io"
	"maps"
	"slices"

	"github.com/worktable/worktable/probes/internal/indexbench"
	"github.com/worktable/worktable/probes/peers/internal/engines"
)

var backends = append(indexbench.Backends(), engines.Part)

var indexSuite = suite{
	name:    "indexes",
	title:   "Bare indexes",
	legend:  indexbench.Legend + "\nstatedb-part works inside one transaction, with no lock and no watch channels below the root.",
	engines: backendNames(),
	steps:   []func(*meter) error{measureIndex},
	report:  func(w io.Writer, o outcome) { indexbench.Print(w, o.engines, o.results) },
}

func backendNames() (all []string) {
	for _, backend := range backends {
		all = append(all, backend.Name)
	}
	return all
}

func measureIndex(m *meter) error {
	metrics, checksum, err := indexbench.Measure(backends[slices.Index(backendNames(), m.Engine)], m.Keys, m.Rows, m.Ops)
	maps.Copy(m.Metrics, metrics)
	if checksum != 0 {
		m.Checksums[scan] = checksum
	}
	return err
}
