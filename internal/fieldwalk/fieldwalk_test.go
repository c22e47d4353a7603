package fieldwalk

import (
	"testing"

	"github.com/worktable/worktable/persist/schema"
)

func TestTouchesTellsAMapsKeysFromItsValues(t *testing.T) {
	holding := func(name string, typ *schema.Type) *schema.Type {
		return &schema.Type{Kind: schema.Struct, Fields: []schema.Field{{Name: name, Type: typ}}}
	}
	text := &schema.Type{Kind: schema.String}
	login := holding("Secret", text)
	table := &schema.Table{Row: holding("Grants", &schema.Type{Kind: schema.Map, Key: holding("Owner", text), Elem: holding("Owner", login)})}
	hidden := map[*schema.Field]bool{&login.Fields[0]: true}
	for _, c := range []struct {
		path []string
		want bool
	}{
		{[]string{"Grants", schema.MapValue, "Owner", "Secret"}, true},
		{[]string{"Grants", schema.MapValue, "Owner"}, true},
		{[]string{"Grants", schema.MapKey, "Owner"}, false},
		{[]string{"Grants", schema.MapKey}, false},
	} {
		if got := Touches(table, c.path, hidden); got != c.want {
			t.Errorf("%q: got %v", c.path, got)
		}
	}
}
