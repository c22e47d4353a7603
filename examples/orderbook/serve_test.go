package main

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"strings"
	"testing"
)

func TestServeShowsTablesAndMetricsOnLoopback(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	printed, out := io.Pipe()
	ended := make(chan error, 1)
	go func() {
		ended <- serve(ctx, out, "0", t.TempDir(), 1, 1)
		_ = out.Close() // closing a pipe cannot fail
	}()
	wanted := map[string]string{"Tables:": "<title>WorkTable", "Metrics:": `worktable_rows{table="Order"}`}
	for lines := bufio.NewScanner(printed); lines.Scan(); {
		label, address, _ := strings.Cut(lines.Text(), " ")
		if want, ok := wanted[label]; ok {
			answer, err := http.Get(strings.TrimSpace(address))
			if err != nil {
				t.Fatal(err)
			}
			body, err := io.ReadAll(answer.Body)
			if err != nil || answer.Body.Close() != nil || !strings.Contains(string(body), want) || !strings.Contains(address, "127.0.0.1") {
				t.Errorf("%s gives %.200s, %v", address, body, err)
			}
			delete(wanted, label)
		}
		if len(wanted) == 0 {
			stop()
		}
	}
	if err := <-ended; err != nil || len(wanted) > 0 {
		t.Errorf("serve gave %v, and did not print %v", err, wanted)
	}
	if _, err := loopback("0.0.0.0:8080"); err == nil {
		t.Error("an address of every interface passes for loopback")
	}
}
