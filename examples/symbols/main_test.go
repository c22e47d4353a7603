package main

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func writeSource(t *testing.T, root, path, text string) {
	t.Helper()
	path = filepath.Join(root, path)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, []byte(text), 0o666)); err != nil {
		t.Fatal(err)
	}
}

func smallSource(t *testing.T) request {
	root, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	writeSource(t, root, "web/web.go", `package web

func ServeTLS() {}
func Serve()    {}

type Server[T any] struct{}

func (s *Server[T]) Serve() {}

const Port, _ = 80, 0
`)
	writeSource(t, root, "web/web_test.go", "package web\n\nfunc ServeInTest() {}\n")
	writeSource(t, root, "web/testdata/x.go", "package web\n\nfunc ServeInData() {}\n")
	writeSource(t, root, "broken.go", "package broken\n\nvar Early int\n\nfunc (")
	return request{src: root, cache: t.TempDir(), limit: 10}
}

// ask checks the matches for a name, and whether the run parsed the source.
func ask(t *testing.T, r request, name string, parses bool, want ...string) {
	t.Helper()
	var stdout, stderr strings.Builder
	r.name = name
	if err := run(t.Context(), r, &stdout, &stderr); err != nil {
		t.Fatal(err)
	}
	var got []string
	for line := range strings.Lines(strings.ReplaceAll(stdout.String(), r.src+string(filepath.Separator), "")) {
		got = append(got, filepath.ToSlash(strings.Join(strings.Fields(line), " ")))
	}
	if last := len(got) - 1; !slices.Equal(got[:last], want) || !strings.Contains(got[last], "open took") {
		t.Errorf("%s gave %q, want %q and the timings", name, got, want)
	}
	if strings.Contains(stderr.String(), "parsed") != parses {
		t.Errorf("%s: want parsing: %v, but the progress was %q", name, parses, &stderr)
	}
}

func TestSecondRunAnswersFromTheStore(t *testing.T) {
	r := smallSource(t)
	ask(t, r, "web.ServeT", true, "func web.ServeTLS web/web.go:3")
	ask(t, r, "serve", false,
		"func web.Serve web/web.go:4", "method web.Server.Serve web/web.go:8", "type web.Server web/web.go:6", "func web.ServeTLS web/web.go:3")
	ask(t, r, "Server.Serve", false, "method web.Server.Serve web/web.go:8")
	ask(t, r, "Early", false, "var broken.Early broken.go:3")
	ask(t, r, "web.Missing", false)
	r.limit = 1
	ask(t, r, "web.", false, "const web.Port web/web.go:10", "... and 4 more; -n shows them")
}

func TestInterruptedRunIsNotTrusted(t *testing.T) {
	r := smallSource(t)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := run(ctx, r, t.Output(), t.Output()); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
	ask(t, r, "Port", true, "const web.Port web/web.go:10")
}

func TestChangedSourceIsParsedAgain(t *testing.T) {
	r := smallSource(t)
	ask(t, r, "Port", true, "const web.Port web/web.go:10")
	writeSource(t, r.src, "web/web.go", "package web\n\nvar Port int\n")
	ask(t, r, "Port", true, "var web.Port web/web.go:3")
}

func TestEachSourceHasItsOwnStore(t *testing.T) {
	first, second := smallSource(t), smallSource(t)
	second.cache = first.cache
	writeSource(t, second.src, "more.go", "package more\n\ntype Extra int\n")
	ask(t, first, "Extra", true)
	ask(t, second, "Extra", true, "type more.Extra more.go:3")
	ask(t, first, "Extra", false)
	if storeName(first.src, "go1.26.0") == storeName(first.src, "go1.26.1") {
		t.Error("two Go versions share a store")
	}
}
