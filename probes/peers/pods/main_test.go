package main

import (
	"strings"
	"testing"
)

func TestEveryFigureIsMeasured(t *testing.T) {
	var out strings.Builder
	if err := run(&out, 200, 200, 1); err != nil {
		t.Fatal(err)
	}
	if text := out.String(); strings.Count(text, "(at ") != 7 || strings.Contains(text, "not measured") {
		t.Error(text)
	}
}
