// Catalog serves a Debian package index as JSON, with word search, filters, facets and sorted pages.
//
//	/usr/lib/apt/apt-helper cat-file /var/lib/apt/lists/*_main_binary-amd64_Packages* > Packages
//	go run ./examples/catalog Packages
//
//	curl 'localhost:8080/packages?q=text+editor&tag=role::program&sort=size&desc=true'
//	curl 'localhost:8080/facets/section?depends=libssl3'
//	curl 'localhost:8080/packages/vim'
//	curl 'localhost:8080/packages/libc6/dependents'
//	curl -X POST localhost:8080/reload
//
// Packages and facets take the filters q, any and not (words), section, tag, maintainer, depends, min and max (KiB).
// Lists take n, desc, and as page the Next of the page before. testdata/Packages is a small made-up index.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/worktable/worktable/examples/catalog/archive"
)

func main() {
	address := flag.String("listen", "127.0.0.1:8080", "`address` to serve on")
	store := flag.String("store", "", "`folder` to keep the tables in (default: in memory)")
	flag.Usage = func() {
		fmt.Fprint(os.Stderr, "Usage: catalog [flags] FILE\n\nFILE is a Debian Packages file, plain or compressed with gzip.\n\n")
		flag.PrintDefaults()
	}
	if flag.Parse(); flag.NArg() != 1 {
		flag.Usage()
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Stdout, *address, *store, flag.Arg(0))
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "catalog:", err)
		os.Exit(1)
	}
}

// run serves until ctx ends.
func run(ctx context.Context, out io.Writer, address, store, file string) (err error) {
	s := &service{db: archive.NewDB(), file: file}
	if store != "" {
		if s.db, err = archive.OpenDB(store); err != nil {
			return err
		}
	}
	defer func() { err = errors.Join(err, s.db.Close()) }()
	if _, err := s.load(); err != nil {
		return err
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	server := &http.Server{Handler: s.handler(), ReadHeaderTimeout: 10 * time.Second, MaxHeaderBytes: 8 << 10}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	fmt.Fprintf(out, "%d packages at http://%s/packages\n", s.db.Package.Len(), listener.Addr())
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
		grace, cancel := context.WithTimeout(context.Background(), 10*time.Second)
		defer cancel()
		return server.Shutdown(grace)
	}
}
