package browse

import (
	"fmt"
	"net/netip"
	"testing"

	"github.com/worktable/worktable/persist/keyplan"
)

// Whatever is typed is refused, or is a value whose text reads back as the same.
func FuzzTypedValues(f *testing.F) {
	var fields []keyField
	for _, c := range [][2]string{
		{`{"kind":"string"}`, `{"base64":"/w=="}`},
		{`{"kind":"bytes"}`, "0x00ff"},
		{`{"kind":"int16"}`, "-0x10"},
		{`{"kind":"float32"}`, "1.5e3"},
		{`{"kind":"array","len":3,"elem":{"kind":"uint8"}}`, "AQID"},
		{`{"kind":"bytes","name":"net.IP"}`, "::ffff:10.1"},
		{`{"kind":"addr"}`, "fe80::1%a"},
		{`{"kind":"time"}`, `{"unix":1,"nanos":2}`},
		{`{"kind":"time"}`, "2026-01-02 03:04:05.6 +0100[Europe/Berlin]"},
		{`{"kind":"struct","fields":[{"name":"Zone","type":{"kind":"string"}},{"name":"Rack","type":{"kind":"int8"}}]}`, `{"Zone":"a, b","Rack":1}`},
	} {
		table, err := keyplan.Parse(fmt.Appendf(nil, `{"name":"T","version":1,"row":{"kind":"struct","fields":[{"name":"K","type":%s}]},
			"indexes":[{"name":"K","fields":[["K"]],"backend":"btree","unique":true}]}`, c[0]))
		if err != nil {
			f.Fatal(err)
		}
		plan, err := keyplan.Compile(table)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(uint8(len(fields)), c[1], true)
		fields = append(fields, fieldOf(plan.Table, plan.Indexes[0], 0))
	}
	f.Fuzz(func(t *testing.T, number uint8, typed string, shown bool) {
		if first, last, err := addressRange(typed); err == nil && netip.MustParseAddr(last).Less(netip.MustParseAddr(first)) {
			t.Errorf("%q is the addresses from %s to %s", typed, first, last)
		}
		field := fields[int(number)%len(fields)]
		value, err := field.parse(typed, shown)
		if err != nil {
			return
		}
		text := field.format(value)
		if again, err := field.parse(text, false); err != nil || field.format(again) != text {
			t.Errorf("%q is the %v %q, which reads back as %+v, %v", typed, field.typ, text, again, err)
		}
	})
}
