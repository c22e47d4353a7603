package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/worktable/worktable/runtime/inspect"
	"github.com/worktable/worktable/runtime/metrics"
)

// serve runs a round of trading each second until ctx ends, with the tables and the metrics on show.
func serve(ctx context.Context, w io.Writer, address, dir string, traders, orders int) (err error) {
	local, err := loopback(address)
	if err != nil {
		return err
	}
	db, err := open(w, dir)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	listener, err := net.ListenTCP("tcp", local)
	if err != nil {
		return err
	}

	registry := prometheus.NewRegistry()
	registry.MustRegister(metrics.NewCollector(db))
	mux := http.NewServeMux()
	mux.Handle("/debug/tables/", http.StripPrefix("/debug/tables", inspect.Handler(db)))
	mux.Handle("/metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	mux.Handle("/{$}", http.RedirectHandler("/debug/tables/", http.StatusFound))
	server := &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second}
	defer func() { err = errors.Join(err, server.Close()) }()
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	fmt.Fprintf(w, "Tables:  http://%s/debug/tables/\nMetrics: http://%[1]s/metrics\nTrading until interrupted.\n", listener.Addr())

	for rounds := time.Tick(time.Second); ; {
		if err := trade(db, traders, orders).err; err != nil {
			return err
		}
		select {
		case <-rounds:
		case err := <-failed:
			return err
		case <-ctx.Done():
			return nil
		}
	}
}

// loopback reads a port or an address, and refuses one that other machines could reach, since the page
// has no password.
func loopback(address string) (*net.TCPAddr, error) {
	if !strings.Contains(address, ":") {
		address = ":" + address
	}
	local, err := net.ResolveTCPAddr("tcp", address)
	switch {
	case err != nil:
		return nil, err
	case local.IP == nil:
		local.IP = net.IPv4(127, 0, 0, 1)
	case !local.IP.IsLoopback():
		return nil, fmt.Errorf("%s is not a loopback address, and the page has no password", address)
	}
	return local, nil
}
