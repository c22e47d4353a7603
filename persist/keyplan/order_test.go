package keyplan

import (
	"errors"
	"fmt"
	"math"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/worktable/worktable/persist/schema"
	"github.com/worktable/worktable/wal/errs"
)

var (
	stringType = &schema.Type{Kind: schema.String}
	prefixType = &schema.Type{Kind: schema.Binary, Name: "netip.Prefix"}
	pairType   = &schema.Type{Kind: schema.Struct, Fields: []schema.Field{{Name: "A", Type: stringType}, {Name: "B", Type: pointerTo(&schema.Type{Kind: schema.Int8})}}}
)

func pointerTo(typ *schema.Type) *schema.Type { return &schema.Type{Kind: schema.Pointer, Elem: typ} }

// ladders holds values of each kind of key in ascending order, as FormatValue writes them.
var ladders = []struct {
	typ    *schema.Type
	values []string
}{
	{&schema.Type{Kind: schema.Bool}, []string{"false", "true"}},
	{&schema.Type{Kind: schema.Int16}, []string{"-32768", "-1", "0", "255", "32767"}},
	{&schema.Type{Kind: schema.Uint64}, []string{"0", "255", "18446744073709551615"}},
	{&schema.Type{Kind: schema.Float32}, []string{"-Inf", "-0.1", "0", "1e-30", "+Inf"}},
	{&schema.Type{Kind: schema.Float64}, []string{"-2.5", "0", "0.1"}},
	{&schema.Type{Kind: schema.Time}, []string{"0000-06-01T00:00:00Z", "0001-01-01T00:00:00Z", "1969-12-31T23:59:59.5Z", "2030-01-01T00:00:00Z"}},
	{&schema.Type{Kind: schema.Array, Len: 2, Elem: &schema.Type{Kind: schema.Uint8}}, []string{"0x0000", "0x00ff", "0xffff"}},
	{&schema.Type{Kind: schema.Bytes}, []string{`""`, `"\x00"`, `"\x00\x00"`, `"\x00\xff"`, `"a"`, `"a\x00"`, `"ab"`, `"null"`, `"\xff"`, `"\xff\xff"`}},
	{&schema.Type{Kind: schema.Bytes, Name: "net.IP"}, []string{`""`, "::1", "10.0.0.1", "32.1.13.185", "2001:db8::"}},
	{&schema.Type{Kind: schema.Addr}, []string{`""`, "0.0.0.0", "255.0.0.1", "::", "fe80::1", "fe80::1%a"}},
	{&schema.Type{Kind: schema.Binary, Name: "netip.AddrPort"}, []string{`""`, "1.1.1.1:255", "1.1.1.1:256", "1.1.1.2:0", "[fe80::1]:9", "[fe80::1%a]:1"}},
	{prefixType, []string{`""`, "0.0.0.0/0", "10.0.0.0/8", "10.9.0.1/8", "10.0.0.0/32", "10.1.0.0/16", "::/0", "2001:db8::/32", "2001:db8::1/64", "2001:db8::/128"}},
	{&schema.Type{Kind: schema.Text, Name: "big.Int"}, []string{"-100000000000000000000", "-100", "-99", "-10", "-9", "0", "9", "10", "99", "100000000000000000000"}},
	{pairType, []string{`("", null)`, `("", -1)`, `("a", null)`, `("a", 5)`, `("a, b", 0)`}},
}

// secondary returns the plan of an index on fields of these types, in a table keyed by a string.
func secondary(t *testing.T, options schema.Index, types ...*schema.Type) *IndexPlan {
	t.Helper()
	table := keyedBy(append([]*schema.Type{stringType}, types...)...)
	options.Name, options.Backend, options.Fields = "X", schema.Arctic, table.Indexes[0].Fields[1:]
	table.Indexes[0].Fields = table.Indexes[0].Fields[:1]
	table.Indexes = append(table.Indexes, options)
	plan, err := Compile(table)
	if err != nil {
		t.Fatal(err)
	}
	return plan.Indexes[1]
}

func keyOf(t *testing.T, x *IndexPlan, values ...string) (key string, args []Arg) {
	t.Helper()
	for i, text := range values {
		a, err := x.ParseValue(i, text)
		if err != nil {
			t.Fatal(err)
		}
		args = append(args, a)
	}
	bytes, err := x.AppendKey(nil, args)
	if err != nil {
		t.Fatal(err)
	}
	return string(bytes), args
}

func TestKeysKeepTheOrderOfValues(t *testing.T) {
	for _, ladder := range ladders {
		for options := range 8 {
			desc, keepNil, last := options&1 != 0, options&2 != 0, options&4 != 0
			t.Run(fmt.Sprintf("%v desc=%v keepnil=%v last=%v", ladder.typ, desc, keepNil, last), func(t *testing.T) {
				index, types, values := schema.Index{Unique: true, KeepNil: keepNil}, []*schema.Type{pointerTo(ladder.typ)}, ladder.values
				var tail []string
				if desc {
					index.Descending = []int{0}
				}
				if keepNil {
					values = append([]string{"null"}, values...)
				}
				if !last {
					types, tail = append(types, &schema.Type{Kind: schema.Uint8}), []string{"255"}
				}
				checkLadder(t, secondary(t, index, types...), values, tail)
			})
		}
	}
}

func checkLadder(t *testing.T, x *IndexPlan, values, tail []string) {
	keys, args := make([]string, len(values)), make([]Arg, len(values))
	for i, value := range values {
		key, parsed := keyOf(t, x, append([]string{value}, tail...)...)
		keys[i], args[i] = key, parsed[0]
		if x.Width != 0 && len(key) != x.Width {
			t.Errorf("%s takes %d bytes, not %d", value, len(key), x.Width)
		}
		if i > 0 && (key == keys[i-1] || key < keys[i-1] != (x.Descending != nil)) {
			t.Errorf("%s and %s are out of order", values[i-1], value)
		}
		var want Bounds
		_ = x.Narrow(&want, Eq, args[i]) // checked below
		back, within := x.NextValue(&Bounds{}, key)
		if shown := x.FormatValue(0, back); shown != value && (shown != "(null, null)" || value != "null") || within != want {
			t.Errorf("%s comes back as %s within %+v", value, shown, within)
		}
		for cut := range len(key) {
			x.Format(key[:cut]) // must not panic
		}
	}
	for i := range values {
		for j := range values {
			for relation, want := range map[Relation]bool{Eq: j == i, Gt: j > i, Ge: j >= i, Lt: j < i, Le: j <= i} {
				var b Bounds
				if err := x.Narrow(&b, relation, args[i]); err != nil || b.Contains(keys[j]) != want {
					t.Errorf("%s in relation %d to %s is not %v (%v)", values[j], relation, values[i], want, err)
				}
			}
		}
	}
}

func TestPrefixOfTextInBothDirections(t *testing.T) {
	texts := []string{"", "\x00", "a", "a\x00", "a\x00b", "ab", "b", "\xff", "\xff\xff"}
	for _, index := range []schema.Index{{}, {Unique: true}, {Descending: []int{0}}, {Unique: true, Descending: []int{0}, KeepNil: true}} {
		x := secondary(t, index, pointerTo(stringType))
		for _, prefix := range texts {
			var b Bounds
			if err := x.Narrow(&b, HasPrefix, Arg{Text: prefix}); err != nil {
				t.Fatal(err)
			}
			for _, text := range texts {
				if key, _ := x.AppendKey(nil, []Arg{{Text: text}}); b.Contains(string(key)) != strings.HasPrefix(text, prefix) {
					t.Errorf("%+v: %q against the prefix %q", index, text, prefix)
				}
			}
		}
	}
}

func TestWithinAgreesWithOverlaps(t *testing.T) {
	texts := strings.Fields(`0.0.0.0/0 10.0.0.0/7 10.0.0.0/8 10.9.9.9/8 10.0.0.0/9 10.255.255.255/32 11.0.0.0/8 255.255.255.255/32
		::/0 ::ffff:10.0.0.0/104 2001:db8::/32 2001:db8::/64 2001:db8::8000:0:0:0/65 2001:db8:0:1::/64`)
	for _, index := range []schema.Index{{}, {Descending: []int{0}}} {
		x := secondary(t, index, prefixType)
		for _, outer := range texts {
			var b Bounds
			p := netip.MustParsePrefix(outer)
			if err := x.Narrow(&b, Within, PrefixArg(p)); err != nil {
				t.Fatal(err)
			}
			for _, inner := range texts {
				q := netip.MustParsePrefix(inner)
				if key, _ := keyOf(t, x, inner); b.Contains(key) != (p.Overlaps(q) && q.Bits() >= p.Bits()) {
					t.Errorf("%s within %s is %v", inner, outer, b.Contains(key))
				}
			}
		}
	}
}

func TestReferencesLeadToThePrimaryKeyAndBack(t *testing.T) {
	number := &schema.Type{Kind: schema.Int32}
	for options := range 16 {
		target := keyedBy(number, stringType)
		index := schema.Index{Ref: "T", Unique: options&1 != 0, KeepNil: options&2 != 0, Fold: true}
		target.Indexes[0].Fold = true
		if options&4 != 0 {
			index.Descending = []int{0}
		}
		if options&8 != 0 {
			target.Indexes[0].Descending, index.RefDesc = []int{1}, []int{1}
		}
		plan, err := Compile(target)
		if err != nil {
			t.Fatal(err)
		}
		x, values := secondary(t, index, pointerTo(number), stringType), [][]string{{"0", ""}, {"0", "A"}, {"-1", ""}, {"-1", "a\x00"}, {"-1", "a"}}
		for i, value := range values {
			entry, _ := keyOf(t, x, value...)
			if !x.Unique {
				entry += "its own key"
			}
			want, _ := keyOf(t, plan.Indexes[0], value...)
			if got, ok := x.Target(entry); !ok || got != want {
				t.Errorf("%+v: %q refers to %q, %v", index, value, got, ok)
			}
			for j, other := range values {
				primaryKey, _ := keyOf(t, plan.Indexes[0], other...)
				if b := x.Referrers(primaryKey); b.Contains(entry) != (i == j) {
					t.Errorf("%+v: %q among the referrers of %q is %v", index, value, other, b.Contains(entry))
				}
			}
		}
		if index.KeepNil {
			entry, _ := keyOf(t, x, "null", "a")
			if key, ok := x.Target(entry); ok {
				t.Errorf("nil refers to %q", key)
			}
		}
	}
}

func TestDueTimes(t *testing.T) {
	x := secondary(t, schema.Index{Expire: true, ExpireAfter: time.Hour, KeepNil: true}, pointerTo(&schema.Type{Kind: schema.Time}))
	due := time.Date(2030, 1, 1, 1, 0, 0, 0, time.UTC)
	entry, _ := keyOf(t, x, "2030-01-01")
	entry += "\xff"
	early, late, ever := x.DueBy(due.Add(-1)), x.DueBy(due), x.Expiring()
	if !x.Due(entry).Equal(due) || early.Contains(entry) || !late.Contains(entry) || !ever.Contains(entry) {
		t.Errorf("due at %v; bounds %+v, %+v, %+v", x.Due(entry), early, late, ever)
	}
	for _, never := range []string{"null", "0001-01-01"} {
		if entry, _ := keyOf(t, x, never); late.Contains(entry+"\xff") || ever.Contains(entry+"\xff") {
			t.Errorf("%s expires", never)
		}
	}
}

func TestValuesAsPeopleTypeThem(t *testing.T) {
	uuid := &schema.Type{Kind: schema.Array, Len: 4, Elem: &schema.Type{Kind: schema.Uint8}}
	for _, c := range []struct {
		typ         *schema.Type
		typed, want string // want is the value, or part of the advice
	}{
		{stringType, ` "a" `, ` "a" `},
		{&schema.Type{Kind: schema.Bool}, " TRUE\r\n", "true"},
		{&schema.Type{Kind: schema.Bool}, "yes", "write true or false"},
		{&schema.Type{Kind: schema.Int8}, "010", "10"},
		{&schema.Type{Kind: schema.Int8}, "-0X80", "-128"},
		{&schema.Type{Kind: schema.Int8}, "128", "range of int8"},
		{&schema.Type{Kind: schema.Uint8}, "-1", "range of uint8"},
		{&schema.Type{Kind: schema.Uint8}, "1.0", "a whole number"},
		{&schema.Type{Kind: schema.Float32}, "1e39", "fits a float32"},
		{&schema.Type{Kind: schema.Float64}, "NaN", "fits a float64"},
		{&schema.Type{Kind: schema.Time}, "2030-01-02 03:04", "2030-01-02T03:04:00Z"},
		{&schema.Type{Kind: schema.Time}, "2030-01-02t03:04:05.5+01:00", "2030-01-02T02:04:05.5Z"},
		{&schema.Type{Kind: schema.Time}, "noon", "write a time"},
		{uuid, "0A0b-0c-0D", "0x0a0b0c0d"},
		{uuid, "0a0b", "8 hexadecimal digits"},
		{&schema.Type{Kind: schema.Bytes}, "0x6162", `"ab"`},
		{prefixType, "10.0.0.0", "no '/'"},
		{pairType, `a b,NULL`, `("a b", null)`},
		{pairType, `a`, "write 2 values"},
	} {
		x := secondary(t, schema.Index{}, c.typ)
		a, err := x.ParseValue(0, c.typed)
		refused := errors.Is(err, errs.ErrInvalidKey) && strings.Contains(err.Error(), c.want)
		if err == nil && x.FormatValue(0, a) != c.want || err != nil && !refused {
			t.Errorf("%v %q gives %+v, %v; want %s", c.typ, c.typed, a, err, c.want)
		}
	}
}

func TestValuesOutsideTheOrderEmptyTheBounds(t *testing.T) {
	x := secondary(t, schema.Index{}, pointerTo(&schema.Type{Kind: schema.Float64}))
	for _, narrow := range []func(*Bounds) error{
		func(b *Bounds) error { return x.Narrow(b, Le, Arg{Nil: true}) },
		func(b *Bounds) error { return x.Narrow(b, Le, Arg{Word: math.Float64bits(math.NaN())}) },
		func(b *Bounds) error { return x.Narrow(b, HasPrefix, Arg{}) },
		func(b *Bounds) error { return errors.Join(x.Narrow(b, Eq, Arg{}), x.Narrow(b, Eq, Arg{})) },
	} {
		var b Bounds
		if err := narrow(&b); !errors.Is(err, errs.ErrInvalidKey) || !b.Empty {
			t.Errorf("got %+v, %v", b, err)
		}
	}
	if parts := StructArg(Arg{Text: "a", Port: 7}, Arg{Nil: true}).AppendParts(nil, 2); !slices.Equal(parts, []Arg{{Text: "a", Port: 7}, {Nil: true}}) {
		t.Errorf("a struct's parts come back as %+v", parts)
	}
}

func TestOnlyNilOrAPlainZeroRefersToNothing(t *testing.T) {
	number := &schema.Type{Kind: schema.Int32}
	for name, c := range map[string]struct {
		typ    *schema.Type
		refers bool
	}{"plain": {number, false}, "pointer": {pointerTo(number), true}} {
		x := secondary(t, schema.Index{Ref: "T", Unique: true}, c.typ)
		entry, _ := keyOf(t, x, "0")
		if _, refers := x.Target(entry); refers != c.refers {
			t.Errorf("a %s zero refers to a row: %v", name, refers)
		}
	}
}

func TestAReferenceOnTheLeadingFields(t *testing.T) {
	x := secondary(t, schema.Index{Ref: "T", RefFields: 1, Unique: true}, stringType, stringType)
	for _, owner := range []string{"a", "a\x00", "ab"} {
		entry, _ := keyOf(t, x, owner, "b")
		if got, ok := x.Target(entry); !ok || got != owner {
			t.Errorf("%q refers to %q, %v", owner, got, ok)
		}
		if b := x.Referrers("a"); b.Contains(entry) != (owner == "a") {
			t.Errorf("%q among the referrers of a is %v", owner, b.Contains(entry))
		}
	}
}
