package main

import (
	"os"
	"strings"
	"testing"
)

func TestGuideQuotesThisExample(t *testing.T) {
	read := func(names ...string) (text string) {
		for _, name := range names {
			data, err := os.ReadFile(name)
			if err != nil {
				t.Fatal(err)
			}
			text += string(data)
		}
		return text
	}
	source := read("main.go", "v1/tables.go", "v2/tables.go")
	blocks := strings.Split(read("../../docs/migrations.md"), "```go\n")[1:]
	if len(blocks) == 0 {
		t.Fatal("the guide has no code")
	}
	for _, block := range blocks {
		if code, _, _ := strings.Cut(block, "```"); !strings.Contains(source, code) {
			t.Errorf("the guide has code that the example does not:\n%s", code)
		}
	}
}
