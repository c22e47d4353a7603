package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	v1 "github.com/worktable/worktable/examples/migrate/v1"
)

const busyStoreVariable = "WORKTABLE_TEST_BUSY_STORE"

// writeUntilInputEnds gives two products the next number in each commit, and prints it. It also compacts and restarts.
func writeUntilInputEnds(t *testing.T, dir string) {
	var ended atomic.Bool
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin) // an error is an end too
		ended.Store(true)
	}()
	for n := 0; !ended.Load(); {
		db, err := v1.OpenDB(dir)
		must(t, err)
		for range 50 {
			n++
			must(t, db.Update(func(tx *v1.DBTx) error {
				return errors.Join(
					tx.Product.Update(v1.Product{ID: 1, Price: fmt.Sprint(n)}),
					tx.Product.Update(v1.Product{ID: productCount, Price: fmt.Sprint(n)}))
			}))
			fmt.Println(n)
			if n%5 == 0 {
				must(t, db.Compact(t.Context()))
			}
		}
		must(t, db.Close())
	}
}

func TestReadingBesideABusyProcess(t *testing.T) {
	if dir := os.Getenv(busyStoreVariable); dir != "" {
		writeUntilInputEnds(t, dir)
		return
	}
	dir := newStore(t)
	writer := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	writer.Env, writer.Stderr = append(os.Environ(), busyStoreVariable+"="+dir), os.Stderr
	input, errInput := writer.StdinPipe()
	output, errOutput := writer.StdoutPipe()
	must(t, errors.Join(errInput, errOutput, writer.Start()))

	var acknowledged atomic.Int64
	var complaints strings.Builder
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		for lines := bufio.NewScanner(output); lines.Scan(); {
			var n int64
			if _, err := fmt.Sscan(lines.Text(), &n); err != nil {
				fmt.Fprintln(&complaints, lines.Text())
				continue
			}
			acknowledged.Store(n)
		}
	}()

	check := func(least int64, rows string) {
		t.Helper()
		prices := map[uint32]int64{}
		for line := range strings.Lines(rows) {
			var product v1.Product
			must(t, json.Unmarshal([]byte(line), &product))
			var price int64
			_, _ = fmt.Sscan(product.Price, &price) // most have none
			prices[product.ID] = price
		}
		if len(prices) != productCount || prices[1] != prices[productCount] || prices[1] < least {
			t.Fatalf("%d rows with commits %d and %d, and %d was acknowledged before", len(prices), prices[1], prices[productCount], least)
		}
	}
	for round, running := 0, true; running && (round < 5 || acknowledged.Load() < 150); round++ {
		worktable(t, exitOK, "", "info", dir)
		worktable(t, exitOK, "", "verify", dir)
		for _, command := range []string{"export", "query"} {
			least := acknowledged.Load()
			check(least, worktable(t, exitOK, "", command, dir, "Product").out)
		}
		least, restored := acknowledged.Load(), filepath.Join(t.TempDir(), "restored")
		worktable(t, exitOK, worktable(t, exitOK, "", "backup", dir, "-").out, "restore", "-", restored)
		check(least, worktable(t, exitOK, "", "export", restored, "Product").out)
		select {
		case <-ended:
			running = false
		default:
		}
	}
	must(t, input.Close())
	<-ended
	if err := writer.Wait(); err != nil {
		t.Fatalf("the writer failed: %v\n%s", err, &complaints)
	}
}
