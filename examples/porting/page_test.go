package porting

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestThePageShowsOnlyCompiledCode(t *testing.T) {
	compact := func(text string) string { return strings.Join(strings.Fields(text), " ") }
	code := compact(read(t, "tables.go") + read(t, "example_test.go") + read(t, "../../probes/peers/pods/reflector_test.go"))
	blocks := regexp.MustCompile("(?s)```go(.*?)```").FindAllStringSubmatch(read(t, "../../docs/porting.md"), -1)
	if len(blocks) == 0 {
		t.Fatal("the page has no code")
	}
	for _, block := range blocks {
		for paragraph := range strings.SplitSeq(strings.ReplaceAll(block[1], "\r", ""), "\n\n") {
			if !strings.Contains(code, compact(paragraph)) {
				t.Errorf("this is not in the package:\n%s", paragraph)
			}
		}
	}
}
