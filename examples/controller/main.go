// Controller is a control loop that survives a kill. Pages are written over HTTP, and a reconciler keeps a
// file for each, trying again when it fails. Readers wait for a page to change with a long poll.
//
//	go run ./examples/controller &
//	curl 'localhost:8080/pages/hello?rev=0' &           # waits
//	curl -X PUT -d 'Hello.' localhost:8080/pages/hello
//
// Kill it at any moment and start it again: it goes on from its bookmark, with its retries as they were.
package main

import (
	"context"
	"errors"
	"flag"
	"io/fs"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"
)

func main() {
	dir := flag.String("dir", filepath.Join(os.TempDir(), "worktable-controller"), "holds the store, and the files in its folder site")
	address := flag.String("listen", "localhost:8080", "address to serve on")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	if err := run(ctx, *dir, *address); err != nil && ctx.Err() == nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, dir, address string) (err error) {
	db, err := OpenDB(filepath.Join(dir, "store"))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	site := filepath.Join(dir, "site")
	log.Printf("serving on http://%s and publishing to %s", listener.Addr(), site)

	c := &controller{db, func(page Page, exists bool) error { return publish(site, page, exists) }}
	server := &http.Server{Handler: handler(db), ReadHeaderTimeout: 10 * time.Second}
	loops, ctx := errgroup.WithContext(ctx)
	context.AfterFunc(ctx, func() { _ = server.Close() }) // Serve then reports that it has ended
	loops.Go(func() error { return c.plan(ctx) })
	loops.Go(func() error { return c.work(ctx) })
	loops.Go(func() error { return server.Serve(listener) })
	return loops.Wait()
}

// publish may be repeated, since a kill can come between it and the end of its task.
func publish(site string, page Page, exists bool) error {
	path := filepath.Join(site, page.Name+".txt")
	if !exists {
		if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	}
	if err := os.MkdirAll(site, 0o777); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(page.Text), 0o666)
}
