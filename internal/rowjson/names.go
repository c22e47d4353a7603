package rowjson

import (
	"cmp"
	"go/token"
	"slices"
	"strings"
	"unicode"

	"github.com/worktable/worktable/persist/schema"
)

// An object says which field each member of a struct's JSON stands for.
type object struct {
	slots []slot // the fields, each embedded struct followed by its own
	own   []int  // the struct's own, in the order of their bytes

	columns             []int // those that an export writes
	exported, marshaled names // as an export and as encoding/json name them
	declared            names // by their Go names, embedded structs too
}

// A slot is a field of a struct, or of one that is embedded in it.
type slot struct {
	*schema.Field
	parent  int          // or noSlot
	inner   *schema.Type // of an embedded struct
	pointer bool         // the embedded struct is behind one
	parts   []int        // its fields
}

const (
	noSlot   = -1
	unstored = -2 // stands for a member whose value is passed over
	several  = -3
)

// names finds slots by their names, and by those as people spell them.
type names struct{ exact, loose map[string]int }

func (n *names) add(name string, slot int) {
	if n.exact == nil {
		n.exact, n.loose = map[string]int{}, map[string]int{}
	}
	n.exact[name] = slot
	if other, taken := n.loose[loosely(name)]; taken && other != slot {
		slot = several
	}
	n.loose[loosely(name)] = slot
}

// find returns noSlot unless just one has the name.
func (n *names) find(name string) int {
	if slot, ok := n.exact[name]; ok {
		return slot
	}
	if slot, ok := n.loose[loosely(name)]; ok && slot != several {
		return slot
	}
	return noSlot
}

// loosely returns a name without its letter case, spaces, underscores, hyphens, dots and slashes.
func loosely(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '_' || r == '-' || r == '.' || r == '/' || unicode.IsSpace(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, name)
}

func newObject(table *schema.Table, typ *schema.Type) *object {
	o := new(object)
	o.own = o.addSlots(table, noSlot, []*schema.Type{typ})
	// As in rowcodec.Printer, the fields of embedded structs stand in their place, unless a name would then repeat.
	o.columns = o.flatten(o.own)
	repeats := map[string]bool{}
	for _, i := range o.columns {
		repeats[o.slots[i].Name] = true
	}
	if len(repeats) < len(o.columns) {
		o.columns = o.own
	}
	for _, i := range o.columns {
		o.exported.add(o.slots[i].Name, i)
	}
	o.promote(&o.marshaled, typ, asMarshaled)
	o.promote(&o.declared, nil, func(s slot) (string, bool, bool) { return s.Name, false, s.inner != nil })
	return o
}

// addSlots adds the fields of the last of some structs, each of which embeds the next.
func (o *object) addSlots(table *schema.Table, parent int, structs []*schema.Type) (added []int) {
	fields := structs[len(structs)-1].Fields
	for i := range fields {
		n, inner := len(o.slots), table.Resolve(fields[i].Type)
		o.slots, added = append(o.slots, slot{Field: &fields[i], parent: parent}), append(added, n)
		pointer := inner.Kind == schema.Pointer
		if pointer {
			inner = table.Resolve(inner.Elem)
		}
		if fields[i].Embedded && inner.Kind == schema.Struct && !slices.Contains(structs, inner) {
			parts := o.addSlots(table, n, append(structs, inner))
			o.slots[n].inner, o.slots[n].pointer, o.slots[n].parts = inner, pointer, parts
		}
	}
	return added
}

func (o *object) flatten(slots []int) (flat []int) {
	for _, i := range slots {
		if s := o.slots[i]; s.inner != nil && !s.pointer {
			flat = append(flat, o.flatten(s.parts)...)
		} else {
			flat = append(flat, i)
		}
	}
	return flat
}

// asMarshaled returns the name under which encoding/json writes a field, or whether it writes its fields instead.
func asMarshaled(s slot) (name string, tagged, open bool) {
	name, _, _ = strings.Cut(s.Tag, ",")
	switch {
	case s.Tag == "-" || s.IsMethod() || !token.IsExported(s.Name) && s.inner == nil:
		return "", false, false
	case name == "" && s.inner != nil:
		return "", false, true
	}
	return cmp.Or(name, s.Name), name != "", false
}

// promote adds names by Go's rule for embedded structs: of the fields with one name the outermost wins, and of
// those a tagged one. If typ is not nil, the unstored members of it and of those structs count too.
func (o *object) promote(into *names, typ *schema.Type, nameOf func(slot) (name string, tagged, open bool)) {
	seen := map[string]bool{"": true}
	for level := []slot{{inner: typ, parts: o.own}}; len(level) > 0; {
		var next []slot
		tagged, untagged := map[string][]int{}, map[string][]int{}
		for _, outer := range level {
			for _, i := range outer.parts {
				name, hasTag, open := nameOf(o.slots[i])
				if open {
					next = append(next, o.slots[i])
				}
				if hasTag {
					tagged[name] = append(tagged[name], i)
				} else {
					untagged[name] = append(untagged[name], i)
				}
			}
		}
		for _, byName := range []map[string][]int{tagged, untagged} {
			for name, slots := range byName {
				if !seen[name] && len(slots) == 1 {
					into.add(name, slots[0])
				}
				seen[name] = true
			}
		}
		for _, outer := range level {
			if typ != nil && outer.inner.Go != nil {
				for _, name := range outer.inner.Go.Unstored {
					if !seen[name] {
						into.add(name, unstored)
					}
				}
			}
		}
		level = next
	}
}
