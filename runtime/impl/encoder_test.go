package impl_test

import (
	"errors"
	"math"
	"math/big"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/worktable/worktable/persist/schema"
	"github.com/worktable/worktable/runtime/impl"
	"github.com/worktable/worktable/wal/errs"
)

// Stores hold these bytes, so they can never change.
func TestEncoderBytes(t *testing.T) {
	for want, write := range map[string]func(*impl.Encoder){
		"\x01\x00":                            func(e *impl.Encoder) { e.Bool(true); e.Bool(false) },
		"\xfe\xff\x04\x03\x02\x01":            func(e *impl.Encoder) { e.Int16(-2); e.Uint32(0x01020304) },
		"\xff\xff\xff\xff\xff\xff\xff\xff":    func(e *impl.Encoder) { e.Int(-1) },
		"\x00\x00\x80\x3f":                    func(e *impl.Encoder) { e.Float32(1) },
		"\x80\x01" + strings.Repeat("x", 128): func(e *impl.Encoder) { e.Str(strings.Repeat("x", 128)) },
		"\x00\x01\x02a":                       func(e *impl.Encoder) { e.Blob(nil); e.Blob([]byte{}); e.Blob([]byte("a")) },
		"\x00\x04\xc0\x00\x02\x01":            func(e *impl.Encoder) { e.Addr(netip.Addr{}); e.Addr(netip.MustParseAddr("192.0.2.1")) },
		"\x03-12":                             func(e *impl.Encoder) { e.Text(big.NewInt(-12), "") },
		"\x01\x00\x00\x00\x00\x00\x00\x00\x02\x00\x00\x00\x00\x00\x00\x80": func(e *impl.Encoder) { e.Time(time.Unix(1, 2).UTC()) },
		"\x04\x01b\x02\x01c\x03\x02aa\x01": func(e *impl.Encoder) {
			m := map[string]uint8{"aa": 1, "b": 2, "c": 3}
			mark, _ := impl.EnterMap(e, m, 2)
			for _, key := range []string{"c", "aa", "b"} {
				e.Pair()
				e.Str(key)
				e.Uint8(m[key])
			}
			e.LeaveMap(mark)
		},
	} {
		var e impl.Encoder
		write(&e)
		if string(e.Bytes()) != want || e.Err() != nil {
			t.Errorf("got %q, %v; want %q", e.Bytes(), e.Err(), want)
		}
	}
}

func TestEncoderRowLimitIsExact(t *testing.T) {
	var e impl.Encoder
	const lengthBytes = 4
	e.Str(strings.Repeat("x", schema.MaxRow-lengthBytes))
	if err := e.Err(); err != nil {
		t.Fatalf("a row at the limit: %v", err)
	}
	e.Bool(true)
	if !errors.Is(e.Err(), errs.ErrTooLarge) {
		t.Fatalf("a row one byte over: %v", e.Err())
	}
	e.Reset()
	if impl.EnterSlice(&e, make([]uint64, schema.MaxRow/8+1), 8) || !e.FailedAt("Inner") || !e.FailedAt("Outer") {
		t.Fatal("a slice past the limit was not refused before its first element")
	}
	if err := e.Err(); !errors.Is(err, errs.ErrTooLarge) || !strings.HasPrefix(err.Error(), "field Outer.Inner: ") {
		t.Errorf("got %v", err)
	}
	e.Reset()
	if e.Err() != nil || len(e.Bytes()) != 0 {
		t.Errorf("after Reset: %q, %v", e.Bytes(), e.Err())
	}
}

func TestDecoderKeepsInstantAndOffset(t *testing.T) {
	now := time.Now().Round(0)
	_, local := now.Zone()
	roundTrip := func(v time.Time) time.Time {
		var e impl.Encoder
		e.Time(v)
		return impl.NewDecoder(string(e.Bytes())).Time()
	}
	for _, want := range []time.Time{{}, now, now.UTC(), time.Unix(math.MaxInt64, 999_999_999).UTC(), time.Unix(math.MinInt64, 0).UTC()} {
		if got := roundTrip(want); got != want {
			t.Errorf("got %#v, want %#v", got, want)
		}
	}
	got := roundTrip(now.In(time.FixedZone("elsewhere", local+1)))
	if _, offset := got.Zone(); !got.Equal(now) || offset != local+1 {
		t.Errorf("a fixed zone came back as %v", got)
	}
	if got := roundTrip(now.In(time.FixedZone("here", local))); got.Location() == time.Local {
		t.Errorf("a fixed zone with the local offset came back in %v", got.Location())
	}
}

func TestDecoderAndShapePanicWithErrSchema(t *testing.T) {
	type padded struct{ A, _ int }
	type tagged struct {
		A int `json:"a" wt:"unique"`
	}
	impl.MustHaveFields[padded]("A", "_")
	impl.MustHaveFields[tagged]("A unique")
	for name, call := range map[string]func(){
		"changed unmarshaler": func() { impl.NewDecoder("\x01x").BigFloat(new(big.Float)) },
		"changed struct":      func() { impl.MustHaveFields[padded]("A") },
		"changed tag":         func() { impl.MustHaveFields[tagged]("A -") },
	} {
		t.Run(name, func(t *testing.T) {
			defer func() {
				if err, _ := recover().(error); !errors.Is(err, errs.ErrSchema) {
					t.Errorf("got %v", err)
				}
			}()
			call()
		})
	}
}

func TestDecoderLengthsOfEverySize(t *testing.T) {
	text := strings.Repeat("x", 1<<21+1)
	for bits := range 22 {
		for n := 1<<bits - 1; n <= 1<<bits+1; n++ {
			var e impl.Encoder
			e.Str(text[:n])
			e.Uint8(7)
			if d := impl.NewDecoder(string(e.Bytes())); d.Str() != text[:n] || d.Uint8() != 7 {
				t.Errorf("a string of %d bytes does not read back", n)
			}
		}
	}
}

func TestBigFloatKeepsValuePrecisionAndMode(t *testing.T) {
	third := new(big.Float).SetPrec(300).SetMode(big.ToZero).Quo(big.NewFloat(1), big.NewFloat(3))
	for _, want := range []*big.Float{
		new(big.Float), big.NewFloat(0.1), big.NewFloat(math.Copysign(0, -1)), new(big.Float).SetInf(true), third,
		new(big.Float).SetMantExp(third, big.MinExp+1), new(big.Float).SetMantExp(third, big.MaxExp),
	} {
		var e impl.Encoder
		var got big.Float
		e.Text(want, "")
		impl.NewDecoder(string(e.Bytes())).BigFloat(&got)
		if got.Cmp(want) != 0 || got.Signbit() != want.Signbit() || got.Prec() != want.Prec() || got.Mode() != want.Mode() {
			t.Errorf("%q came back as %s with precision %d and mode %v", e.Bytes(), got.Text('x', -1), got.Prec(), got.Mode())
		}
	}
	var added big.Float
	impl.NewDecoder("\x010").BigFloat(&added)
	if added.Sign() != 0 || added.Prec() != 0 {
		t.Errorf("the marshaler's zero came back as %v with precision %d", &added, added.Prec())
	}
}
