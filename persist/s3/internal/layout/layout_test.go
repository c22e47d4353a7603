package layout

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/worktable/worktable/wal/errs"
)

func TestExtendBoundsPartsAndResentBytes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for name, growth := range map[string]func(round int) int64{
		"one small commit": func(int) int64 { return 100 },
		"busy":             func(int) int64 { return 40_000 },
		"shrinking":        func(round int) int64 { return int64(20_000 - round) },
		"any size":         func(int) int64 { return 1 + random.Int64N(1<<random.IntN(18)) },
		"bursts":           func(round int) int64 { return 50 + int64(round%1000/999)*3*MaxPart },
	} {
		var parts []Part
		var size, sent int64
		for round := range 5000 {
			size += growth(round)
			parts = Extend(Unmerged(parts, size), size)
			for i, p := range parts {
				if p.Size <= 0 || p.Size > MaxPart {
					t.Fatalf("%s: a part of %d bytes", name, p.Size)
				}
				if !p.Uploaded() {
					parts[i].SHA256, sent = "sent", sent+p.Size
				}
			}
			if Length(parts) != size || int64(len(parts)) > 100+size/smallPart {
				t.Fatalf("%s: %d parts cover %d of %d bytes", name, len(parts), Length(parts), size)
			}
		}
		t.Logf("%s: %d bytes in %d parts, sent %.1f times", name, size, len(parts), float64(sent)/float64(size))
		if sent > 6*size {
			t.Errorf("%s: sent %d bytes for %d", name, sent, size)
		}
		if again := Extend(Unmerged(parts, size), size); !reflect.DeepEqual(again, parts) {
			t.Errorf("%s: the parts of a file that has not grown changed", name)
		}
	}
}

func TestDecodeAcceptsOnlyWhatWasEncoded(t *testing.T) {
	m := &Manifest{Serial: 3, Writer: "w", Store: "s", Event: 9, Checkpoint: []byte{1, 2}, Files: []File{{"<a>", []Part{NewPart(3, []byte("x"))}}}}
	encode := func() []byte {
		data, err := m.Encode()
		if err != nil {
			t.Fatal(err)
		}
		return data
	}
	good := encode()
	if got, err := Decode("m", good); err != nil || !reflect.DeepEqual(got, m) {
		t.Fatalf("got %+v, %v", got, err)
	}
	for i := range good {
		bad := bytes.Clone(good)
		bad[i] ^= 1
		for _, data := range [][]byte{bad, good[:i]} {
			if _, err := Decode("m", data); !errors.Is(err, errs.ErrCorrupt) {
				t.Fatalf("%s gave %v", data, err)
			}
		}
	}
	if _, err := Decode("m", bytes.Replace(good, []byte(`"worktable":3`), []byte(`"worktable":4`), 1)); !errors.Is(err, errs.ErrSchema) {
		t.Fatalf("a newer format gave %v", err)
	}
	sum := checksum(nil)
	for _, p := range []Part{{0, 3, sum}, {MaxPart + 1, 3, sum}, {1, 4, sum}, {1, 3, "../other"}} {
		m.Files[0].Parts[0] = p
		if _, err := Decode("m", encode()); !errors.Is(err, errs.ErrCorrupt) {
			t.Errorf("%+v gave %v", p, err)
		}
	}
}
