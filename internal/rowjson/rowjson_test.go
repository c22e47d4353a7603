package rowjson

import (
	"encoding/base64"
	"strings"
	"testing"
	"time"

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
		if got, zone, err := readTime(value(text), nil); err != nil || got.Unix() != 7 || zones.Offset(zone) != 3600 {
			t.Errorf("%s is read as %+v, %v", text, got, err)
		}
	}
}

func TestAPointerToNilDiffersFromANilPointer(t *testing.T) {
	const text, number = `{"kind":"string"}`, `{"kind":"int8"}`
	pointer := func(to string) string { return `{"kind":"pointer","elem":` + to + `}` }
	list, names := `{"kind":"slice","elem":`+pointer(number)+`}`, `{"kind":"map","key":`+text+`,"elem":`+pointer(number)+`}`
	for _, c := range []struct{ typ, stored, printed string }{
		{pointer(list), "\x00", `null`},
		{pointer(list), "\x01\x00", `{"&":null}`},
		{pointer(list), "\x01\x02\x00", `[null]`},
		{pointer(`{"kind":"bytes"}`), "\x01\x00", `{"&":null}`},
		{pointer(pointer(text)), "\x01\x00", `{"&":null}`},
		{pointer(pointer(list)), "\x01\x01\x00", `{"&":{"&":null}}`},
		{pointer(names), "\x01\x00", `[{"&":null}]`},
		{pointer(pointer(names)), "\x01\x01\x00", `[{"&":[{"&":null}]}]`},
		{pointer(names), "\x01\x02\x01&\x00", `{"&":null}`},
		{pointer(`{"kind":"json","name":"any"}`), "\x01\x0b" + `{"&":null}`, `{"&":{"&":null}}`},
		{pointer(`{"kind":"json","name":"any"}`), "\x01\x00", `{"&":null}`},
		{pointer(pointer(`{"kind":"any"}`)), "\x01\x00", `{"&":null}`},
	} {
		table, err := keyplan.Parse([]byte(`{"name":"T","version":1,"indexes":[{"name":"A","fields":[["A"]],"backend":"btree","unique":true}],
			"row":{"kind":"struct","fields":[{"name":"A","type":` + number + `},{"name":"B","type":` + c.typ + `}]}}`))
		if err != nil {
			t.Fatal(err)
		}
		plan, _ := keyplan.Compile(table)
		reader := NewReader(plan, Options{})
		printer, row := plan.Printer(), "\x00"+c.stored
		line := func(value string) string { return `{"A":0,"B":` + value + "}\n" }
		if printed := string(printer.Line(row)); printed != line(c.printed) {
			t.Errorf("%q of %s is printed as %s", c.stored, c.typ, printed)
		}
		if got, err := reader.Row([]byte(line(c.printed))); got != row {
			t.Errorf("%s of %s is read as %q, %v", c.printed, c.typ, got, err)
		}
	}
}

func TestWholeNumbersAreReadExactlyOrRefused(t *testing.T) {
	for text, want := range map[string]string{
		"2.5e+06": "2500000", "-1.0": "-1", "0.0e999": "0", "-0.0": "0", "0.5E1": "05", "1200e-2": "12", "9.007199254740993e15": "9007199254740993",
		"1.5": "1.5", "1e-1": "1e-1", "1e999999999": "1e999999999",
	} {
		if got := wholeNumber(text); got != want {
			t.Errorf("%s is spelled %s", text, got)
		}
	}
}

func TestATimeWithoutAZoneIsOneInstantOrIsRefused(t *testing.T) {
	berlin, err := time.LoadLocation("Europe/Berlin")
	if err != nil {
		t.Fatal(err)
	}
	for text, want := range map[string]string{
		`"2026-07-01 09:00"`: "2026-07-01T09:00:00+02:00", `"2026-01-01"`: "2026-01-01T00:00:00+01:00",
		`"2026-07-01 09:00:00 +0000 UTC m=+0.1"`: "2026-07-01T09:00:00Z", `"2026-07-01T09:00[Asia/Tokyo]"`: "2026-07-01T09:00:00+09:00",
		`"2026-03-29 02:30"`: "never show", `"2026-10-25 02:30"`: "twice",
	} {
		if got, _, err := readTime(value(text), berlin); err == nil && got.Format(time.RFC3339) != want || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s is read as %v, %v", text, got, err)
		}
	}
}

// Each row of a stream that is accepted prints as a line that gives the same row again.
func FuzzStream(f *testing.F) {
	table, err := keyplan.Parse([]byte(`{"name":"T","version":1,"indexes":[{"name":"A","fields":[["A"]],"backend":"btree","unique":true}],
		"row":{"kind":"struct","fields":[{"name":"A","type":{"kind":"int8"}},{"name":"B","type":{"kind":"ref","name":"Node"}}]},
		"types":{"Node":{"kind":"struct","sparse":true,"fields":[{"name":"T","tag":"at","type":{"kind":"time"}},
			{"name":"R","type":{"kind":"bytes","go":{"name":"json.RawMessage","writes":"json"}}},{"name":"X","type":{"kind":"any"}},
			{"name":"S","tag":",string","type":{"kind":"pointer","elem":{"kind":"string"}}},
			{"name":"E","embedded":true,"type":{"kind":"pointer","elem":{"kind":"struct","go":{"unstored":["skip"]},
				"fields":[{"name":"N","type":{"kind":"uint16"}},{"name":"Valid","type":{"kind":"bool"}}]}}},
			{"name":"U","type":{"kind":"binary","name":"url.URL"}},{"name":"D","type":{"kind":"binary","name":"decimal.Decimal"}},
			{"name":"M","type":{"kind":"map","framed":true,"key":{"kind":"string"},"elem":{"kind":"ref","name":"Node"}}}]}}}`))
	if err != nil {
		f.Fatal(err)
	}
	plan, _ := keyplan.Compile(table)
	reader := NewReader(plan, Options{})
	printer := plan.Printer()
	printer.Readable = Readable
	f.Add(` { "a" : -1 , "B":{"M":{"\\":{"D":1.50},"}":{"U":"abcd"}},"T":"2026-01-02 03:04:05+01:00"}} `)
	f.Add(`{"B":{"M":[[{"base64":"/w=="},{}]],"T":{"unix":-99999999999,"nanos":1,"offset":0}}}`)
	f.Add("[{\"B\":{\"at\":\"2026-01-02\",\"R\":{},\"N\":1e2,\"skip\":1}},\n{\"B\":{\"X\":{\"$int\":1},\"S\":\"x\",\"E\":3}}]")
	exported := NewReader(plan, Options{From: FromExport})
	f.Fuzz(func(t *testing.T, input string) {
		for stream := reader.Stream(strings.NewReader(input)); ; {
			row, _, err := stream.Next()
			if err != nil {
				return
			}
			if again, err := exported.Row(printer.Line(row)); again != row {
				t.Fatalf("%s gives %x, %v; want %x", printer.Line(row), again, err, row)
			}
		}
	})
}
