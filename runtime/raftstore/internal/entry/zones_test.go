package entry

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"
	_ "time/tzdata" // for machines without zones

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
	FixZones(&c, Note{Offsets: map[int64]int{1e9: 1234}})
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

func TestEachTimeOfACommandKeepsItsZone(t *testing.T) {
	type command struct {
		First, Second, Same *time.Time
		List                []time.Time
		Keys                map[time.Time]time.Time
	}
	in := func(name string) time.Time {
		zone, err := time.LoadLocation(name)
		if err != nil {
			t.Fatal(err)
		}
		return time.Date(2026, 1, 15, 12, 0, 0, 0, zone)
	}
	berlin, lagos := in("Europe/Berlin"), in("Africa/Lagos") // one instant, and one offset
	sent := command{&berlin, &lagos, &berlin, []time.Time{lagos.UTC(), berlin}, map[time.Time]time.Time{berlin: lagos}}
	var codec Codec[command]
	data, err := json.Marshal(sent)
	if err != nil {
		t.Fatal(err)
	}
	got, err := codec.decode(jsonEncoding, data)
	note, noteErr := ReadNote(Note{Zones: Zones(&sent)}.Bytes())
	FixZones(&got, note)
	if err != nil || noteErr != nil || fmt.Sprint(got) != fmt.Sprint(sent) {
		t.Errorf("got %v, %v, %v; want %v", got, err, noteErr, sent)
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
