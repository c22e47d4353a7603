package anystruct

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"net/http/httptest"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	wt "github.com/worktable/worktable/runtime"
	"github.com/worktable/worktable/runtime/inspect"
)

var dynamicValues = []any{
	nil, true, false, "", "text", "\xff", int8(-1), int16(-2), int32(-3), int64(math.MinInt64), int64(7), -5,
	uint8(1), uint16(2), uint32(3), uint64(math.MaxUint64), uint(5), uintptr(6), float32(0.1), 0.1, 3.0, 1e21, 1.2345678901234568e20, math.Inf(-1),
	complex64(1 + 2i), 3 - 4i, time.Unix(5, 6).UTC(), time.Minute, json.Number("1.50"),
	[]byte(nil), []byte{}, []byte("ab"), []string(nil), []string{}, []string{"a"}, [][]byte{nil, {1}}, []time.Duration{1}, []int{-1},
	[]any(nil), []any{}, []any{nil, 1, "x", []any{2.5}}, []map[string]any{nil, {"a": []string{"b"}}},
	map[string]any(nil), map[string]any{}, map[string]string{"a": "b", "c": ""}, map[string][]int{"a": {1}, "b": nil},
	map[string]any{"$int": 1.0}, map[string]any{"$ref": "x"}, map[string]any{"\xff": nil}, map[string]any{"b": map[string]any{"c": int64(900)}, "a": nil},
}

func TestAnyKeepsItsDynamicType(t *testing.T) {
	var docs []Doc
	for i, value := range dynamicValues {
		doc := newDoc(int64(i))
		doc.Value, doc.Boxed = value, &value
		if i%2 == 0 { // so that rows are both too short and long enough to share memory among their values
			doc.Attrs = map[string]any{"all": dynamicValues, "one": value}
		}
		docs = append(docs, doc)
	}
	acrossReopens(t, func(db *DB) { must(t, errorOf(db.Doc.InsertMany(docs))) }, func(db *DB) {
		got := db.Doc.All().Collect()
		runtime.GC()
		wantEqual(t, len(got), len(docs))
		for i := range got {
			got[i].Rev = 0
			wantEqual(t, got[i], docs[i])
		}
		for change, err := range db.Doc.History(0) {
			must(t, err)
			wantEqual(t, change.New.Attrs, docs[0].Attrs)
		}
	})
	plan := planOf(t, &dbDocDef)
	for _, doc := range docs {
		exported(t, doc)
		old, _ := plan.Record(encode(t, doc)).Get("Value") // as a migration reads it
		wantEqual(t, old, doc.Value)
	}
}

func TestResultsOfAnyShareNothing(t *testing.T) {
	db, doc := NewDB(), newDoc(1)
	doc.Value = []any{[]any{"a"}, []any{"b"}, []byte("c"), strings.Repeat("x", 100)}
	must(t, errorOf(db.Doc.Insert(doc)))
	first, _ := db.Doc.Get(1)
	list := first.Value.([]any)
	_ = append(list[0].([]any), "spilt")
	wantEqual(t, first.Value, doc.Value)
	list[1].([]any)[0], list[2].([]byte)[0] = "changed", 'x'
	second, _ := db.Doc.Get(1)
	wantEqual(t, second.Value, doc.Value)
}

func TestAnotherTypeInAnAnyFailsTheWriteAtItsPath(t *testing.T) {
	db, doc := NewDB(), newDoc(1)
	type labels map[string]string
	for _, value := range []any{struct{}{}, new(1), labels{}, map[int]any{}, [1]int{}, []PIN{}, time.January} {
		doc.Attrs = map[string]any{"spec": map[string]any{"ports": []any{80, value}}}
		wantError(t, errorOf(db.Doc.Insert(doc)), wt.ErrInvalid, `field Attrs["spec"]["ports"][1]: `)
	}
	doc.Attrs["a"], doc.Attrs["b"] = doc.Attrs, doc.Attrs
	delete(doc.Attrs, "spec")
	wantError(t, errorOf(db.Doc.Insert(doc)), wt.ErrTooLarge, "cyclic")
	wantEqual(t, db.Doc.Len(), 0)
}

func TestEqualMapsInAnAnyHaveEqualBytes(t *testing.T) {
	doc, untyped, typed := newDoc(1), map[string]any{}, map[string]int{}
	for i := range 30 {
		untyped[strconv.Itoa(i)], typed[strconv.Itoa(i)] = i, i
	}
	doc.Value = []any{untyped, typed}
	wantEqual(t, encode(t, doc), encode(t, doc))
}

func TestDamagedAnyIsRefusedOrRead(t *testing.T) {
	doc := newDoc(1)
	doc.Value = dynamicValues
	plan, row, r := planOf(t, &dbDocDef), encode(t, doc), rand.New(rand.NewPCG(1, 2))
	refused := 0
	for range 2000 {
		damaged := []byte(row)
		damaged[r.IntN(len(row))] = byte(r.IntN(256))
		if plan.Validate(string(damaged)) != nil {
			refused++
			continue
		}
		dbDocDef.Decode(string(damaged), new(Doc))
		if line := plan.Printer().Line(string(damaged)); !json.Valid(line) {
			t.Fatalf("%s is no JSON", line)
		}
	}
	if refused == 0 {
		t.Error("no damage was found")
	}
}

func TestImportReadsAnyAsEncodingJSONDoes(t *testing.T) {
	doc, err := imported(t, `{"ID":1,"Owner":"ann","Value":[3,"a",null,{"b":true},9007199254740993,{"$int":4},123456789012345678901]}`)
	must(t, err)
	wantEqual(t, doc.Value, []any{3.0, "a", nil, map[string]any{"b": true}, int64(9007199254740993), 4, json.Number("123456789012345678901")})
	wantError(t, errorOf(imported(t, `{"ID":1,"Owner":"ann","Attrs":{"a":{"$int8":300}}}`)), nil, `Attrs["a"]`)
}

func TestPageShowsAnyAndKeysInMessages(t *testing.T) {
	db, doc := NewDB(), newDoc(1)
	doc.Attrs, doc.Zone = map[string]any{"retries": 3, "name": "x"}, zone(t, "Asia/Tokyo")
	must(t, errorOf(db.Doc.Insert(doc)))
	must(t, errorOf(db.Task.Insert(newTask("web"))))
	for query, want := range map[string]string{
		"table=Doc&eq=1":                      `"retries":{"$int":3}`,
		"table=Doc":                           `"Zone":"Asia/Tokyo"`,
		"table=Task&index=Port&eq=http&eq=80": `"Note":"of web"`,
		"table=Task&eq=web":                   `"Note":"of web"`,
	} {
		answer := httptest.NewRecorder()
		inspect.Handler(db).ServeHTTP(answer, httptest.NewRequest("GET", "http://localhost/api/rows?"+query, nil))
		if !strings.Contains(answer.Body.String(), want) {
			t.Errorf("%s gave %s", query, answer.Body)
		}
	}
}
