package layout

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/worktable/worktable/wal/errs"
)

// FuzzManifest puts a good checksum around its input, which has the lease and the points too.
func FuzzManifest(f *testing.F) {
	at, part := time.Date(2001, 2, 3, 4, 5, 6, 7, time.UTC), NewPart(2, []byte("data"))
	seed, err := json.Marshal(Manifest{
		Serial: 3, Beat: 5, Writer: "w", Lease: time.Minute, Time: at, Store: "A", Event: 9, Checkpoint: []byte("manifest"),
		Files: []File{{"1.log", []Part{part, part}}}, Copied: at, Points: []Point{{at.Add(-time.Hour), 4, part}},
	})
	if err != nil {
		f.Fatal(err)
	}
	f.Add(firstVersion, seed)
	f.Add(formatVersion, seed)
	f.Fuzz(func(t *testing.T, version int, body []byte) {
		m, err := Decode("copy", fmt.Appendf(nil, `{"worktable":%d,"sha256":%q,"copy":%s}`, version, checksum(body), body))
		if err != nil {
			if !errors.Is(err, errs.ErrCorrupt) && !errors.Is(err, errs.ErrSchema) {
				t.Fatal(err)
			}
			return
		}
		var needed []string
		for name := range m.PartNames() {
			needed = append(needed, name)
		}
		for _, p := range Thin(m.Points, m.Copied, at, 24*time.Hour) {
			needed = append(needed, p.Object.Name())
		}
		for _, name := range needed {
			if serial, ok := PartSerial(name); !ok || serial > m.Serial || len(m.Garbage([]string{name})) > 0 {
				t.Fatalf("manifest %d needs %q, which is no part of it", m.Serial, name)
			}
		}
		first, err := m.Encode()
		if err != nil {
			return // package json reads some times that it does not write
		}
		if m, err = Decode("again", first); err != nil {
			t.Fatal(err)
		}
		if second, err := m.Encode(); err != nil || !bytes.Equal(first, second) {
			t.Fatalf("%s came back as %s: %v", first, second, err)
		}
	})
}
