package entry

import (
	"reflect"
	"time"

	"github.com/worktable/worktable/persist/zones"
)

// Offsets returns the Offsets of the note for a sealed command.
//
// JSON and most other encodings carry a time's offset, and give time.Local only where that has the
// same. But a Codec that calls time.Unix gives each node its own, and they need one to agree on.
func (c Codec[C]) Offsets(data []byte) (map[int64]int, error) {
	if c.Decode == nil || !mayHoldTime(reflect.TypeFor[C](), true) {
		return nil, nil
	}
	command, err := c.Open(data)
	if err != nil {
		return nil, err
	}
	offsets := map[int64]int{}
	var carried []int64
	var w timeWalker
	w.visitTimes(&command, func(t *time.Time) {
		if t.Location() == time.Local {
			_, offsets[t.Unix()] = t.Zone()
		} else if t.Location() != time.UTC {
			carried = append(carried, t.Unix())
		}
	})
	// Such a time may be the local one on another node, where it must keep its offset.
	for _, second := range carried {
		delete(offsets, second)
	}
	return offsets, nil
}

// Zones returns the Zones of the note for a command. Encodings carry a time's offset at most, and not its zone.
func Zones[C any](command *C) (words map[string]int32) {
	if !mayHoldTime(reflect.TypeFor[C](), true) {
		return nil
	}
	w := timeWalker{readOnly: true}
	w.visitTimes(command, func(t *time.Time) {
		if word, err := zones.Word(*t, true); err == nil && zones.Name(word) != "" {
			if words == nil {
				words = map[string]int32{}
			}
			words[w.where()] = word
		}
	})
	return words
}

// FixZones gives the times in a decoded command the zones that they were proposed in. Local times get a fixed
// zone, so that they are the same on all nodes.
func FixZones[C any](command *C, note Note) {
	if !mayHoldTime(reflect.TypeFor[C](), true) {
		return
	}
	var w timeWalker
	w.visitTimes(command, func(t *time.Time) {
		if len(note.Zones) > 0 {
			if word, noted := note.Zones[w.where()]; noted {
				*t = zones.In(*t, word)
			}
		}
		if t.Location() != time.Local {
			return
		}
		offset, noted := note.Offsets[t.Unix()]
		if !noted {
			_, offset = t.Zone()
		}
		*t = t.In(time.FixedZone("", offset))
	})
}
