package rowcsv

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/worktable/worktable/internal/rowjson"
	"github.com/worktable/worktable/persist/keyplan"
)

func newPlan(t testing.TB) *keyplan.Plan {
	const text = `{"kind":"string"}`
	table, err := keyplan.Parse([]byte(`{"name":"T","version":1,"indexes":[{"name":"Name","fields":[["Name"]],"backend":"btree","unique":true}],
		"row":{"kind":"struct","fields":[{"name":"Name","tag":"full_name","type":` + text + `},{"name":"Count","type":{"kind":"int64"}},
		{"name":"Price","type":{"kind":"float64"}},{"name":"Paid","type":{"kind":"bool"}},{"name":"Due","type":{"kind":"time"}},
		{"name":"Note","type":{"kind":"pointer","elem":` + text + `}},{"name":"Data","type":{"kind":"any"}},
		{"name":"Photo","type":{"kind":"bytes"}},{"name":"Host","type":{"kind":"bytes","name":"net.IP"}},
		{"name":"Total","type":{"kind":"binary","name":"decimal.Decimal"}},
		{"name":"Phone","type":{"kind":"struct","fields":[{"name":"String","type":` + text + `},{"name":"Valid","type":{"kind":"bool"}}]}},
		{"name":"ShipTo","type":{"kind":"pointer","elem":{"kind":"struct","fields":[{"name":"City","type":` + text + `},
			{"name":"Zip","tag":"postal_code","type":` + text + `}]}}}]}}`))
	if err != nil {
		t.Fatal(err)
	}
	plan, err := keyplan.Compile(table)
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

// read returns the rows of a sheet as lines of JSON.
func read(plan *keyplan.Plan, text string, options Options) (lines []string, err error) {
	sheet := NewSheet(func() io.Reader { return strings.NewReader(text) }, rowjson.NewReader(plan, rowjson.Options{}), options)
	printer := plan.Printer()
	printer.Readable = rowjson.Readable
	for {
		row, line, err := sheet.Next()
		if errors.Is(err, io.EOF) {
			return lines, nil
		} else if err != nil {
			return nil, fmt.Errorf("line %d: %w", line, err)
		}
		lines = append(lines, string(printer.Line(row)))
	}
}

func TestASheetAsPeopleSaveItGivesTheSameRows(t *testing.T) {
	plan := newPlan(t)
	want, err := read(plan, "Name,Count,Price,Paid,Due,ShipTo\n"+
		`"5"" disk",1234,1234.5,true,2026-04-03T00:00:00Z,"{""City"":""Oslo"",""Zip"":""0150""}"`+"\nb,-2,1.234,false,2026-04-23T15:04:00Z,\n", Options{})
	const first = `{"Name":"5\" disk","Count":1234,"Price":1234.5,"Paid":true,"Due":"2026-04-03T00:00:00Z","Note":null,"Data":null,` +
		`"Photo":null,"Host":null,"Total":"0",` +
		`"Phone":{"String":"","Valid":false},"ShipTo":{"City":"Oslo","Zip":"0150"}}` + "\n"
	if err != nil || len(want) != 2 || want[0] != first {
		t.Fatalf("got %q, %v", want, err)
	}
	for name, text := range map[string]string{
		"German": "sep=;\r\nOrders, \"all\";;\r\n\r\nFULL NAME;count;price;paid;due;Ship To City;ship_to.postal_code;\r\n" +
			"5\" disk;1.234;1.234,50;WAHR;03.04.2026;Oslo;0150;\r\n;;;;;;;\r\nb;-2;1,234;FALSCH;23.04.2026 15:04;;;\r\n",
		"American": "Name,Count,Price,Paid,Due,ShipTo.City,ShipTo.Zip\r" +
			"5\" disk,\"1,234\",\"1,234.50\",Yes,4/3/2026,Oslo,0150\rb,(2),1.234,N,4/23/2026 3:04 PM,,\r",
		"French, joined": "Name\tCount\tPrice\tPaid\tDue\tShipTo/City\tShipToZip\n5\" disk\t1\u202F234\t1 234,5\tvrai\t03/04/2026\tOslo\t0150\n" +
			"\uFEFFName\tCount\tPrice\tPaid\tDue\tShipTo/City\tShipToZip\nb\t−2\t1,234\tfaux\t23/04/2026 15:04:00\t\t",
		"all in quotes": `"Name","Count","Price","Paid","Due","Note","Phone","ShipTo.City","ShipTo.Zip"` + "\n" +
			`"5"" disk","１２３４","1234.5","t","20260403","","","Oslo","0150"` + "\n" + `"b","2-","1.234","f","2026-04-23 15:04:00","","","",""`,
		"typed": "Name, Count, Price, Paid, Due, ShipTo.City, ShipTo.Zip\n" +
			"5\" disk, +1234.0 , 1.2345e3, 1, \"Friday, April 3rd, 2026\", Oslo, 0150\nb, -2, 1.234, 0, 23-Apr-2026 15:04 UTC, , \n",
	} {
		if got, err := read(plan, text, Options{}); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

func TestACellWithTwoReadingsNamesLineColumnAndFlag(t *testing.T) {
	plan := newPlan(t)
	for _, c := range []struct {
		text, complaint string
		options         Options
		then            string
	}{
		{"Due\n04/04/2026\n03/04/2026", `line 3: column "Due": "03/04/2026" has two readings: with -dates dmy`, Options{Dates: MonthFirst}, "2026-03-04T"},
		{"Due\n13/04/26", "-dates dmy, mdy or ymd", Options{Dates: YearFirst}, "2013-04-26T"},
		{"Price,Name\n\"1,234\",", `line 2: column "Price": "1,234" has two readings: with -decimal point it is 1234`, Options{Decimal: Comma}, ":1.234,"},
		{"Price;Name\n1.234;", "-decimal", Options{Decimal: Point}, ":1.234,"},
		{"Count,Name\n1.000,", "-decimal", Options{Decimal: Comma}, ":1000,"},
		{"Count;Name\n1,234;", "-decimal", Options{Decimal: Point}, ":1234,"},
	} {
		if _, err := read(plan, c.text, Options{}); !errors.Is(err, rowjson.ErrTwoReadings) || !strings.Contains(err.Error(), c.complaint) {
			t.Errorf("%q gives %v", c.text, err)
		}
		if got, err := read(plan, c.text, c.options); err != nil || !strings.Contains(got[len(got)-1], c.then) {
			t.Errorf("%q with %+v gives %q, %v", c.text, c.options, got, err)
		}
	}
}

func TestABadSheetIsRefusedWithItsCause(t *testing.T) {
	plan := newPlan(t)
	for text, complaint := range map[string]string{
		"a,1\nb,2":                              "no header",
		"Name,Cuont":                            `line 1: column "Cuont": there is no field`,
		"Name,full_name":                        "both for the field Name",
		"ShipTo,ShipTo.City":                    "both for the field ShipTo",
		"Name,Count\n\na":                       `line 3: it ends before the column "Count"`,
		"Name,Price\na,1,5":                     "column 3",
		"Name,Note\na,\"open\nb,c\n":            "line 2: extraneous or missing",
		"Name,Note\n5\" disk,\"open\nb,c\n":     "line 2: extraneous or missing",
		"Name\n\xe9":                            "-encoding",
		"Count\n1.23457E+15":                    "lost its last digits",
		"Count\n1.5":                            "not a whole number",
		"Price\n12%":                            "not a number",
		"Paid\nmaybe":                           "true or false",
		"Due\n31/02/2026":                       "not a time",
		"Due\n2026-02-31":                       "that exist",
		"Due\n46000":                            "not a time",
		"Due\n2026-01-02 10:00 EST":             "not a time",
		"ShipTo\nOslo":                          "not JSON",
		"a,1,2\nName,Count,Price\nb,3,4":        "line 1: it is too wide for a title",
		"Due\n13/04/2026\n04/13/2026\n3/4/2026": "line 4",
		"Price;Name\n1,5;\n1.5;\n1.234;":        "line 4",
	} {
		if _, err := read(plan, text, Options{}); err == nil || !strings.Contains(err.Error(), complaint) {
			t.Errorf("%q gives %v", text, err)
		}
	}
}

// The rows of a sheet that is accepted are written as sheets that give the same rows again.
func FuzzSheet(f *testing.F) {
	plan := newPlan(f)
	f.Add("title\nName;Count;Price;Paid;Due;Total\n'=a;1.234;1,5;ja;13.04.2026 3:04 pm;1,2340\n")
	f.Add("Name,Note,Phone,Data,ShipTo.City,Total\n\"a\r\nb\",\"\",x,\"{\"\"$int\"\":1}\",c,1.234\nName,,,-1,,\n")
	f.Add("Name,Photo,Host\na,X'',10.0.0.1\nb,\\x00ff,X'01'\n")
	f.Add("Name,Count\n\"x;Name;Count;Price;Paid;Due;Note;Data;Total;Phone;ShipTo;ShipTo.City;x\",1\n")
	f.Fuzz(func(t *testing.T, text string) {
		want, err := read(plan, text, Options{})
		if err != nil {
			return
		}
		for _, separator := range []byte{',', '\t'} {
			var sheet strings.Builder
			w := NewWriter(&sheet, separator, plan.Table)
			for _, line := range want {
				if err := w.Row([]byte(line)); err != nil {
					t.Fatal(err)
				}
			}
			if got, err := read(plan, sheet.String(), Options{Tabs: separator == '\t'}); err != nil || !slices.Equal(got, want) {
				t.Fatalf("%q gives %q, %v; want %q", &sheet, got, err, want)
			}
		}
	})
}
