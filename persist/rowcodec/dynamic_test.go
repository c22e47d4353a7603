package rowcodec

import (
	"encoding/binary"
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"github.com/worktable/worktable/persist/schema"
)

// FuzzAny holds everything that reads a value of kind Any to what Validate lets through.
func FuzzAny(f *testing.F) {
	layout, err := NewLayout(&schema.Table{Row: &schema.Type{Kind: schema.Struct, Fields: []schema.Field{{Name: "V", Type: &schema.Type{Kind: schema.Any}}}}})
	if err != nil {
		f.Fatal(err)
	}
	rowOf := func(content string) string { return string(binary.AppendUvarint(nil, uint64(len(content)))) + content }
	seeds := []string{"", "s\x02ab", "[*\x03\x02b\x01\x00", "{*\x02\x06$int64\x02c\x07", "[C\x03ab", "{[s\x02\x01k\x02\x01v"}
	for _, leaf := range leaves {
		if leaf != nil && leaf.shape().Size > 0 {
			value := strings.Repeat("\x01", leaf.shape().Size)
			seeds = append(seeds, leaf.Code+value, "["+leaf.Code+"\x02"+value, "{"+leaf.Code+"\x02\x01k"+value)
		}
	}
	for _, seed := range seeds {
		if err := layout.Validate(rowOf(seed)); err != nil {
			f.Fatalf("seed %q: %v", seed, err)
		}
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, content string) {
		row := rowOf(content)
		if layout.Validate(row) != nil {
			return
		}
		value, rest := (*Boxes)(nil).Any(row)
		if d, _ := cutDynamic(content); rest != "" || (d == nil) != (value == nil) || d != nil && reflect.TypeOf(value) != d.Go {
			t.Fatalf("read a %T, and left %q", value, rest)
		}
		if _, ok := layout.Record(row).Get("V"); !ok {
			t.Fatal("the record lacks the field")
		}
		if line := layout.Printer().Line(row); !json.Valid(line) {
			t.Fatalf("not JSON: %s", line)
		}
	})
}
