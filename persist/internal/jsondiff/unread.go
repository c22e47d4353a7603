package jsondiff

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"maps"
)

// A remainder is the members of a JSON value that a type does not read, kept to be put back later.
type remainder struct {
	Members  map[string]json.RawMessage `json:"members,omitempty"`  // of this object
	Inside   map[string]*remainder      `json:"inside,omitempty"`   // of its other members
	Elements map[int]*remainder         `json:"elements,omitempty"` // of this array
	Digest   []byte                     `json:"digest,omitempty"`   // of the array, as the type writes it
	// Zero is what the type writes for its zero value, which a row stores without any JSON.
	Zero json.RawMessage `json:"zero,omitempty"`
}

// Unread is Losses that also returns the lost members for Restore, but for those that may be dropped.
func (f *Finder) Unread(stored, again string, mayDrop func(field string) bool) (unread string, losses []Loss) {
	s := f.search(stored, again, mayDrop)
	if s.rest == nil {
		return "", s.losses
	}
	if f.zero == nil {
		f.zero = json.RawMessage("null")
		if zero, err := f.Reread("null"); err == nil && json.Valid([]byte(zero)) {
			f.zero = json.RawMessage(zero)
		}
	}
	s.rest.Zero = f.zero
	return format(s.rest), s.losses
}

func digestOf(array any) []byte {
	sum := sha256.Sum256([]byte(format(array)))
	return sum[:16]
}

// Rebind returns members from Unread for other text that the type has written for the very same value.
func Rebind(written, unread string) string {
	var r remainder
	value, ok := parse(written)
	if !ok || json.Unmarshal([]byte(unread), &r) != nil {
		return unread
	}
	r.rebind(value)
	return format(&r)
}

func (r *remainder) rebind(value any) {
	if r == nil {
		return
	}
	switch value := value.(type) {
	case []any:
		r.Digest = digestOf(value)
		for i, element := range value {
			r.Elements[i].rebind(element)
		}
	case map[string]any:
		for name, inside := range r.Inside {
			inside.rebind(value[name])
		}
	}
}

// Restore puts members from Unread back into what the type has written since, which is empty for its zero
// value. Those in an array that has changed, or in an object that is gone, are left out. It returns the
// others again, and nothing at all if there are none.
func Restore(written, unread string) (whole, restored string) {
	var r remainder
	if json.Unmarshal([]byte(unread), &r) != nil {
		return "", ""
	}
	if written == "" {
		written = string(r.Zero)
	}
	value, ok := r.restore(json.RawMessage(written))
	if !ok {
		return "", ""
	}
	return string(value), format(&r)
}

// restore also takes out of r what has no place in the value, and reports whether anything is left.
func (r *remainder) restore(value json.RawMessage) (_ json.RawMessage, ok bool) {
	if r == nil {
		return value, false
	}
	if len(r.Elements) > 0 {
		var array []json.RawMessage
		if parsed, _ := parse(string(value)); json.Unmarshal(value, &array) != nil || !bytes.Equal(r.Digest, digestOf(parsed)) {
			return value, false
		}
		for i := range array {
			array[i], _ = r.Elements[i].restore(array[i])
		}
		return json.RawMessage(format(array)), true
	}
	var object map[string]json.RawMessage
	if json.Unmarshal(value, &object) != nil || object == nil {
		return value, false
	}
	maps.DeleteFunc(r.Inside, func(name string, inside *remainder) bool {
		member, ok := inside.restore(object[name])
		if ok {
			object[name] = member
		}
		return !ok
	})
	for name, member := range r.Members {
		object[name] = merge(object[name], member)
	}
	return json.RawMessage(format(object)), len(r.Inside)+len(r.Members) > 0
}

// merge is for a member that the type left out as empty, and may have written since. What it wrote comes first.
func merge(written, unread json.RawMessage) json.RawMessage {
	if written == nil {
		return unread
	}
	var object, others map[string]json.RawMessage
	if json.Unmarshal(written, &object) != nil || json.Unmarshal(unread, &others) != nil || object == nil {
		return written
	}
	for name, member := range others {
		object[name] = merge(object[name], member)
	}
	return json.RawMessage(format(object))
}
