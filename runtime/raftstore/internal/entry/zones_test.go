package entry

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/worktable/worktable/wal/errs"
)

type stamp time.Time

type timesEverywhere struct {
	Plain   time.Time
	Named   stamp
	hidden  time.Time
	Pointer *time.Time
	List    [][1]time.Time
	Keys    map[time.Time]time.Time
	Boxed   any
	Cycle   *timesEverywhere
}

func TestNoTimeStaysLocal(t *testing.T) {
	local := time.Unix(1e9, 0)
	c := &timesEverywhere{local, stamp(local), local, new(local), [][1]time.Time{{local}}, map[time.Time]time.Time{local: local}, local, nil}
	c.Cycle = c
	FixZones(&c, map[int64]int{1e9: 1234})
	times := []time.Time{c.Plain, time.Time(c.Named), c.hidden, *c.Pointer, c.List[0][0], c.Boxed.(time.Time)}
	for key, value := range c.Keys {
		times = append(times, key, value)
	}
	for i, got := range times {
		if _, offset := got.Zone(); offset != 1234 || !got.Equal(local) || len(times) != 8 {
			t.Errorf("time %d of %d is %v", i, len(times), got)
		}
	}
}

func TestOffsetThatTheEncodingCarriesIsNotNoted(t *testing.T) {
	codec := Codec[[]time.Time]{
		Encode: func([]time.Time) ([]byte, error) { return nil, nil },
		Decode: func([]byte) ([]time.Time, error) {
			return []time.Time{time.Unix(1, 0), time.Unix(2, 0), time.Unix(2, 0).In(time.FixedZone("", 1234)), time.Unix(3, 0).UTC()}, nil
		},
	}
	data, err := codec.Seal(nil)
	offsets, noteErr := codec.Offsets(data)
	if _, noted := offsets[1]; err != nil || noteErr != nil || !noted || len(offsets) != 1 {
		t.Fatalf("got %v, %v, %v", offsets, err, noteErr)
	}
}

func TestDamagedNoteIsRefused(t *testing.T) {
	data := Note{Ticket: 1<<64 - 1, Offsets: map[int64]int{-5: 60}}.Bytes()
	if got, err := ReadNote(data); err != nil || got.Ticket != 1<<64-1 || got.Offsets[-5] != 60 {
		t.Fatalf("got %+v, %v", got, err)
	}
	for i := range data {
		flipped := slices.Clone(data)
		flipped[i] ^= 1
		if _, err := ReadNote(flipped); !errors.Is(err, errs.ErrCorrupt) {
			t.Fatalf("with byte %d changed: %v", i, err)
		}
	}
}
