package rowjson

import (
	"encoding/base64"
	"strings"
	"testing"

	"github.com/worktable/worktable/persist/keyplan"
	"github.com/worktable/worktable/persist/schema"
	"github.com/worktable/worktable/persist/zones"
)

func TestDecimalsAreReadInBothForms(t *testing.T) {
	typ := &schema.Type{Kind: schema.Binary, Name: "decimal.Decimal"}
	// Each is what MarshalBinary of shopspring/decimal v1.6.0 gives for that text.
	for text, exact := range map[string]string{
		"0":                                 "AAAAAAI=",
		"12.50":                             "/////gIE4g==",
		"-0.007":                            "/////QMH",
		"1000":                              "AAAAAAID6A==",
		"12345678":                          "AAAAAAK8YU4=",
		"1e2":                               "AAAAAgIB",
		"-123456789012345678901234567890.5": "/////wMPlRqfo6KGyU8Odmw5",
	} {
		stored, err := base64.StdEncoding.DecodeString(exact)
		if got, ok := Readable(typ, string(stored)); err != nil || !ok || got != text {
			t.Errorf("%s is printed as %q, %v", text, got, ok)
		}
		for _, input := range []string{text, `"` + text + `"`, `"` + exact + `"`} {
			if got, err := readContent(typ, value(input)); got != string(stored) {
				t.Errorf("%s is read as %x, %v; want %x", input, got, err, stored)
			}
		}
	}
	for _, input := range []string{`""`, `"abcd"`, `"1,5"`, `"."`, `"1e10001"`} {
		if got, err := readContent(typ, value(input)); err == nil {
			t.Errorf("%s is read as %x", input, got)
		}
	}
}

func TestZonesAreReadAsOtherToolsWriteThem(t *testing.T) {
	for _, text := range []string{`"1970-01-01T01:00:07+01:00"`, `"1970-01-01T01:00:07+0100"`, `"1970-01-01 01:00:07+01"`} {
		if got, zone, err := readTime(value(text)); err != nil || got.Unix() != 7 || zones.Offset(zone) != 3600 {
			t.Errorf("%s is read as %+v, %v", text, got, err)
		}
	}
}

func TestReadableFormTellsAPointerToNilFromANilPointer(t *testing.T) {
	const text, number = `{"kind":"string"}`, `{"kind":"int8"}`
	pointer := func(to string) string { return `{"kind":"pointer","elem":` + to + `}` }
	list, names := `{"kind":"slice","elem":`+pointer(number)+`}`, `{"kind":"map","key":`+text+`,"elem":`+pointer(number)+`}`
	for _, c := range []struct{ typ, stored, readable, exact string }{
		{pointer(list), "\x00", `null`, `null`},
		{pointer(list), "\x01\x00", `{"&":null}`, `null`},
		{pointer(list), "\x01\x02\x00", `[null]`, `[null]`},
		{pointer(`{"kind":"bytes"}`), "\x01\x00", `{"&":null}`, `null`},
		{pointer(pointer(text)), "\x01\x00", `{"&":null}`, `null`},
		{pointer(pointer(list)), "\x01\x01\x00", `{"&":{"&":null}}`, `null`},
		{pointer(names), "\x01\x00", `[{"&":null}]`, `null`},
		{pointer(pointer(names)), "\x01\x01\x00", `[{"&":[{"&":null}]}]`, `null`},
		{pointer(names), "\x01\x02\x01&\x00", `{"&":null}`, `{"&":null}`},
		{pointer(`{"kind":"json","name":"any"}`), "\x01\x0b" + `{"&":null}`, `{"&":null}`, `{"&":null}`},
	} {
		table, err := keyplan.Parse([]byte(`{"name":"T","version":1,"indexes":[{"name":"A","fields":[["A"]],"backend":"btree","unique":true}],
			"row":{"kind":"struct","fields":[{"name":"A","type":` + number + `},{"name":"B","type":` + c.typ + `}]}}`))
		if err != nil {
			t.Fatal(err)
		}
		plan, _ := keyplan.Compile(table)
		reader, _ := NewReader(plan)
		printer, row := plan.Printer(), "\x00"+c.stored
		line := func(value string) string { return `{"A":0,"B":` + value + "}\n" }
		exact := string(printer.Line(row))
		printer.Readable = Readable
		if readable := string(printer.Line(row)); exact != line(c.exact) || readable != line(c.readable) {
			t.Errorf("%q of %s is printed as %s and %s", c.stored, c.typ, exact, readable)
		}
		if got, err := reader.Row([]byte(line(c.readable))); got != row {
			t.Errorf("%s of %s is read as %q, %v", c.readable, c.typ, got, err)
		}
	}
}

func TestAValueInItsFormerFormIsExplained(t *testing.T) {
	table, err := keyplan.Parse([]byte(`{"name":"T","version":1,"indexes":[{"name":"A","fields":[["A"]],"backend":"btree","unique":true}],
		"row":{"kind":"struct","fields":[{"name":"A","type":{"kind":"int8"}},
			{"name":"B","type":{"kind":"struct","name":"Money","fields":[{"name":"Cents","type":{"kind":"int64"}}]}}]}}`))
	if err != nil {
		t.Fatal(err)
	}
	plan, _ := keyplan.Compile(table)
	reader, _ := NewReader(plan)
	if _, err := reader.Row([]byte(`{"B":"1.50"}`)); err == nil || !strings.Contains(err.Error(), "format 1 stored a Money by its marshaler") {
		t.Errorf("error = %v", err)
	}
}

// A row that is accepted prints as a line that gives the same row again.
func FuzzRow(f *testing.F) {
	table, err := keyplan.Parse([]byte(`{"name":"T","version":1,"indexes":[{"name":"A","fields":[["A"]],"backend":"btree","unique":true}],
		"row":{"kind":"struct","fields":[{"name":"A","type":{"kind":"int8"}},{"name":"B","type":{"kind":"ref","name":"Node"}}]},
		"types":{"Node":{"kind":"struct","sparse":true,"fields":[{"name":"T","type":{"kind":"time"}},
			{"name":"U","type":{"kind":"binary","name":"url.URL"}},{"name":"D","type":{"kind":"binary","name":"decimal.Decimal"}},
			{"name":"M","type":{"kind":"map","framed":true,"key":{"kind":"string"},"elem":{"kind":"ref","name":"Node"}}}]}}}`))
	if err != nil {
		f.Fatal(err)
	}
	plan, _ := keyplan.Compile(table)
	reader, _ := NewReader(plan)
	printer := plan.Printer()
	printer.Readable = Readable
	f.Add(` { "a" : -1 , "B":{"M":{"\\":{"D":1.50},"}":{"U":"abcd"}},"T":"2026-01-02 03:04:05+01:00"}} `)
	f.Add(`{"B":{"M":[[{"base64":"/w=="},{}]],"T":{"unix":-99999999999,"nanos":1,"offset":0}}}`)
	f.Fuzz(func(t *testing.T, line string) {
		row, err := reader.Row([]byte(line))
		if err != nil {
			return
		}
		row = strings.Clone(row)
		if again, err := reader.Row(printer.Line(row)); again != row {
			t.Fatalf("%s gives %x, %v; want %x", printer.Line(row), again, err, row)
		}
	})
}
