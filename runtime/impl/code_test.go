package impl

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/worktable/worktable/persist/convert"
	"github.com/worktable/worktable/persist/keyplan"
	"github.com/worktable/worktable/persist/rowcodec"
	"github.com/worktable/worktable/wal/errs"
)

// docPlan returns the plan of a program whose table has a T under codec=json.
func docPlan[T any](version int) *keyplan.Plan {
	def := Def{
		Schema: fmt.Sprintf(`{"name":"Doc","version":%d,"row":{"kind":"struct","fields":[{"name":"ID","type":{"kind":"uint8"}},`+
			`{"name":"V","type":{"kind":"json","name":"Attrs"}}]},"indexes":[{"name":"ID","fields":[["ID"]],"backend":"btree","unique":true}]}`, version),
		Row: (*struct {
			ID uint8
			V  T
		})(nil),
	}
	return def.rowType().plan.Named()
}

// docRow returns the row with the key 7 and some JSON.
func docRow(text string) string {
	return string(binary.AppendUvarint([]byte{7}, uint64(len(text))+1)) + text
}

// reopen takes a row that no program has checked to a program's plan.
func reopen(declared *keyplan.Plan, text string, rules convert.Rules) (string, error) {
	change, err := convert.Compare(docPlan[any](1).Unnamed(), declared, rules)
	if err != nil {
		return "", err
	}
	row, err := change.Converter().Convert(docRow(text))
	return row, errors.Join(err, change.CheckUnread())
}

// legacy reads its value from an old name too.
type legacy struct{ New int }

func (l legacy) MarshalJSON() ([]byte, error) { return fmt.Appendf(nil, `{"new":%d}`, l.New), nil }

func (l *legacy) UnmarshalJSON(data []byte) error {
	var both struct{ Old, New int }
	err := json.Unmarshal(data, &both)
	if l.New = both.Old + both.New; l.New < 0 {
		panic("negative")
	}
	return err
}

type (
	named    struct{ Name string }
	catalog  struct{ Parts map[string][]*named }
	measured struct {
		Size  float32 `json:"size,omitempty"`
		Pair  [2]int
		Count int
	}
)

func TestChangeInsideJSONIsFoundAtOpen(t *testing.T) {
	for name, c := range map[string]struct {
		plan   *keyplan.Plan
		stored string
		says   string // empty if the row opens as it is
	}{
		"removed":             {docPlan[named](1), `{"Name":"a","Note":"b"}`, `wt.AllowDrop("Doc.V.Note")`},
		"renamed":             {docPlan[named](1), `{"title":"a"}`, "`json:\"title\"`"},
		"removed deep inside": {docPlan[catalog](1), `{"Parts":{"key":[null,{"Note":1}]}}`, `wt.AllowDrop("Doc.V.Parts.Note")`},
		"retyped":             {docPlan[named](1), `{"Name":5}`, "named.Name of type string"},
		"rounded":             {docPlan[measured](1), `{"size":0.123456789}`, "Doc.V.size holds a value that its declared type would change"},
		"rounded integer":     {docPlan[map[string]float64](1), `{"n":9007199254740993}`, "Doc.V holds a value"},
		"cut short":           {docPlan[measured](1), `{"Pair":[1,2,3]}`, "Doc.V.Pair"},
		"panics":              {docPlan[legacy](1), `{"new":-1}`, "panics: negative"},
		"passed over":         {docPlan[legacy](1), `{"new":1,"older":2}`, "Doc.V.older"},

		"added":                {docPlan[measured](1), `{"Count":1}`, ""},
		"removed, and zero":    {docPlan[named](1), `{"Name":"a","Note":"","N":0,"List":[],"P":null}`, ""},
		"another letter case":  {docPlan[named](1), `{"name":"a"}`, ""},
		"another spelling":     {docPlan[measured](1), `{"size":2.50e0}`, ""},
		"read by its old name": {docPlan[legacy](1), `{"old":3}`, ""},
	} {
		row, err := reopen(c.plan, c.stored, convert.Rules{})
		if c.says == "" && (err != nil || row != docRow(c.stored)) {
			t.Errorf("%s: got %q, %v", name, row, err)
		}
		if c.says != "" && (!errors.Is(err, errs.ErrSchema) || !strings.Contains(err.Error(), c.says) || !strings.Contains(err.Error(), "ID 7")) {
			t.Errorf("%s: got %v, want the row and %s", name, err, c.says)
		}
	}
}

func TestAllowDropReachesIntoJSON(t *testing.T) {
	const stored = `{"Parts":{"key":[{"Name":"a","note":"b"}]}}`
	row, err := reopen(docPlan[catalog](1), stored, convert.Rules{AllowDrop: []string{"Doc.V.Parts.Note"}})
	if err != nil || row != docRow(`{"Parts":{"key":[{"Name":"a"}]}}`) {
		t.Errorf("got %q, %v", row, err)
	}
	if _, err := reopen(docPlan[catalog](1), stored, convert.Rules{AllowDrop: []string{"Doc.V.note", "Doc"}}); !errors.Is(err, errs.ErrSchema) {
		t.Errorf("with another field named, got %v", err)
	}
}

func TestMigrationMustReadJSONThatDoesNotCarryOver(t *testing.T) {
	for _, stored := range []string{`{"Count":"many","Pair":[1,2]}`, `{"Total":3,"Pair":[1,2]}`} {
		for _, field := range []string{"ID", "V"} {
			row, err := reopen(docPlan[measured](2), stored, convert.Rules{Migrate: func(_ int, old rowcodec.Record, converted string) (string, error) {
				old.Get(field)
				return converted, nil
			}})
			if row != docRow(`{"Pair":[1,2],"Count":0}`) || errors.Is(err, errs.ErrSchema) != (field == "ID") {
				t.Errorf("reading %s of %s gave %q, %v", field, stored, row, err)
			}
		}
	}
}
