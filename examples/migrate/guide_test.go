package main

import (
	"os"
	"strings"
	"testing"
)

func TestGuidesQuoteTheirExamples(t *testing.T) {
	checkQuotes(t, "migrations.md", "main.go", "v1/tables.go", "v2/tables.go")
	checkQuotes(t, "deploys.md", "../deploys/main.go", "../deploys/v1/tables.go", "../deploys/v2/tables.go", "../deploys/v3/tables.go")
}

func checkQuotes(t *testing.T, guide string, files ...string) {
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
	source := read(files...)
	blocks := strings.Split(read("../../docs/"+guide), "```go\n")[1:]
	if len(blocks) == 0 {
		t.Fatal("the guide has no code")
	}
	for _, block := range blocks {
		if code, _, _ := strings.Cut(block, "```"); !strings.Contains(source, code) {
			t.Errorf("the guide has code that the example does not:\n%s", code)
		}
	}
}
