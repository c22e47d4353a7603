package hiding

import (
	"bytes"
	"encoding"
	"encoding/json"
	"reflect"
	"slices"

	"github.com/worktable/worktable/persist/schema"
)

// A marshaler that redacts looks like one that only formats, as an enumeration's or a UUID's does. They are told
// apart by trying them on samples: a type redacts itself if a part of a sample can change, and print the same.

// A redaction is a marshaler that keeps something back.
type redaction struct {
	marshal marshaler
	// The fields of a struct in which it keeps back text, and numbers. They are "" for any other type.
	texts, numbers []string
}

// A marshaler returns the JSON that an addressable value prints, or nil if it fails.
type marshaler func(reflect.Value) []byte

var (
	jsonMarshaler = reflect.TypeFor[json.Marshaler]()
	textMarshaler = reflect.TypeFor[encoding.TextMarshaler]()
)

func implements(t, marshaler reflect.Type) bool { return reflect.PointerTo(t).Implements(marshaler) }

func marshalJSON(v reflect.Value) []byte {
	defer func() { _ = recover() }() // a sample may be no value that the type expects
	printed, err := v.Addr().Interface().(json.Marshaler).MarshalJSON()
	var compact bytes.Buffer
	if err != nil || json.Compact(&compact, bytes.ToValidUTF8(printed, nil)) != nil {
		return nil
	}
	return compact.Bytes()
}

func marshalText(v reflect.Value) []byte {
	defer func() { _ = recover() }() // as above
	text, err := v.Addr().Interface().(encoding.TextMarshaler).MarshalText()
	if err != nil {
		return nil
	}
	printed, _ := json.Marshal(string(text)) // any string has JSON
	return printed
}

// A prober remembers what it has found out.
type prober map[probe]*redaction

type probe struct {
	goType reflect.Type
	except schema.Kind
}

// faithfulPackages have types that print all they hold, and whose unexported fields no sample should touch.
var faithfulPackages = []string{"time", "net/netip", "math/big", "regexp"}

// redaction returns nil unless a marshaler of the type redacts it. It passes over that of one kind, such as
// the one whose output is what is stored. Protobuf's JSON leaves out only what a message does not know.
func (p prober) redaction(t reflect.Type, except schema.Kind) *redaction {
	r, known := p[probe{t, except}]
	if known || except == schema.Proto || slices.Contains(faithfulPackages, t.PkgPath()) {
		return r
	}
	if except != schema.JSON && implements(t, jsonMarshaler) {
		r = try(t, marshalJSON)
	}
	if r == nil && except != schema.Text && implements(t, textMarshaler) {
		r = try(t, marshalText)
	}
	p[probe{t, except}] = r
	return r
}

// sampleTexts are like the values that are often masked in part. Each word has a letter at a multiple of wordLength.
var sampleTexts = []string{"mailbox@domain.example", "scheme://person:secret@domain/folder?token=passage", "4111111111111234"}

const wordLength = 7

func try(t reflect.Type, marshal marshaler) *redaction {
	r := &redaction{marshal: marshal}
	for _, text := range sampleTexts {
		base := sample{text: text}
		v := base.build(t)
		printed := marshal(v)
		if printed == nil || isPromoted(v, marshal, printed) {
			continue
		}
		if t.Kind() == reflect.String && !bytes.Contains(bytes.ToLower(printed), []byte(text)) {
			r.texts = []string{""} // a digest or a cipher keeps the text back too
		}
		for i, leaf := range base.leaves {
			printWith := func(n uint64) string {
				other := sample{text: text, vary: true, varied: i, variation: n}
				return string(marshal(other.build(t)))
			}
			switch {
			case leaf.isText && dropsText(printWith, len(text), string(printed)):
				r.texts = append(r.texts, leaf.field)
			case !leaf.isText && !base.incomplete && dropsNumber(printWith, t):
				r.numbers = append(r.numbers, leaf.field)
			}
		}
	}
	if r.texts == nil && r.numbers == nil {
		return nil
	}
	return r
}

// isPromoted reports whether a struct prints only as a field that it embeds, whose marshaler it has by accident.
func isPromoted(v reflect.Value, marshal marshaler, printed []byte) bool {
	for i := 0; v.Kind() == reflect.Struct && i < v.NumField(); i++ {
		if v.Type().Field(i).Anonymous && bytes.Equal(marshal(reflect.Indirect(field(v, i))), printed) {
			return true
		}
	}
	return false
}

func dropsText(printWith func(place uint64) string, length int, printed string) bool {
	for place := 0; place < length; place += wordLength {
		if printWith(uint64(place)) == printed {
			return true
		}
	}
	return false
}

// dropsNumber reports whether all small numbers print the same, or long ones only by their last digits. A number in a
// struct may be a size or an exponent, so it stays very small.
func dropsNumber(printWith func(n uint64) string, t reflect.Type) bool {
	limit := uint64(16)
	if _, isNumber := numberKinds[t.Kind()]; isNumber {
		const long = 4_111_111_111_111_234
		if printed := printWith(long); t.Bits() == 64 && printed == printWith(long+1e12) && printed != printWith(long+1) {
			return true
		}
		limit = 1024
	}
	var printed []string
	for n := range limit {
		if text := printWith(n); text != "" {
			printed = append(printed, text)
		}
	}
	return len(printed) > 1 && len(slices.Compact(printed)) == 1
}
