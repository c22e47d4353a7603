package entry

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"testing"
	"time"

	"github.com/worktable/worktable/persist/zones"
	"github.com/worktable/worktable/runtime/raftstore/internal/disk"
	"github.com/worktable/worktable/wal/errs"
)

func withChecksum(data []byte) []byte {
	return append(binary.LittleEndian.AppendUint32(nil, crc32.Checksum(data, castagnoli)), data...)
}

// FuzzEntry reads an entry of any kind, and the note beside it, behind good checksums.
func FuzzEntry(f *testing.F) {
	type command struct {
		At    time.Time
		Later map[string]*time.Time
	}
	at := time.Date(2001, 2, 3, 4, 5, 6, 7, time.UTC)
	sealed, sealErr := Codec[command]{}.Seal(command{at, map[string]*time.Time{"k": &at}})
	expiry, err := SealExpiry([]Cutoff{{"T", "Until", at, 1, [][2]string{{"A", "T"}}}})
	if err := errors.Join(sealErr, err); err != nil {
		f.Fatal(err)
	}
	word, _ := zones.Named("Europe/Paris", 3600)
	note := Note{1, 2, 3, map[int64]int{at.Unix(): 3600}, map[string]int32{".At": word}}
	for _, data := range [][]byte{sealed, expiry, SealIdentity(disk.Cluster{Founders: 1, Random: 3})} {
		f.Add(data[4:], note.Bytes()[4:])
		f.Add(data[4:], []byte(`{"ticket":1}`))
	}
	f.Fuzz(func(t *testing.T, data, extensions []byte) {
		data = withChecksum(data)
		note, noteErr := ReadNote(withChecksum(extensions))
		if again, err := ReadNote(note.Bytes()); err != nil || !bytes.Equal(again.Bytes(), note.Bytes()) {
			t.Fatalf("%+v came back as %+v: %v", note, again, err)
		}
		var c command
		var err error
		switch {
		case IsExpiry(data):
			_, err = OpenExpiry(data)
		case IsIdentity(data):
			_, err = OpenIdentity(data)
		default:
			c, err = Codec[command]{}.Open(data)
		}
		for _, err := range []error{err, noteErr} {
			if err != nil && !errors.Is(err, errs.ErrCorrupt) && !errors.Is(err, errs.ErrSchema) {
				t.Fatal(err)
			}
		}
		before := c.At
		if FixZones(&c, note); !c.At.Equal(before) || c.At.Location() == time.Local {
			t.Fatalf("%v has become %v", before, c.At)
		}
	})
}
