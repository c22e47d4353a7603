package browse

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A Difference is one value that differs between two rows. Old or New is absent if that row has nothing there.
type Difference struct {
	Path string          `json:"path"` // such as Spec.Containers[2].Image
	Old  json.RawMessage `json:"old,omitempty"`
	New  json.RawMessage `json:"new,omitempty"`
}

// A value inside a row is given whole if it has more differences than maxDifferences, or lies deeper than maxPathDepth.
const (
	maxDifferences = 50
	maxPathDepth   = 256
)

// A difference has values as package json decodes them, or absent.
type difference struct {
	path          string
	before, after any
}

type absent struct{}

// Differences compares the JSON of two rows. Members come in the order of their names.
func Differences(before, after json.RawMessage) (found []Difference) {
	for _, d := range compare(decode(before), decode(after), 0) {
		found = append(found, Difference{Path: strings.TrimPrefix(d.path, "."), Old: encode(d.before), New: encode(d.after)})
	}
	return found
}

func decode(row json.RawMessage) (v any) {
	decoder := json.NewDecoder(bytes.NewReader(row))
	decoder.UseNumber()
	_ = decoder.Decode(&v) // a printer has written it
	return v
}

func encode(v any) json.RawMessage {
	if v == (absent{}) {
		return nil
	}
	return marshal(v)
}

func compare(before, after any, depth int) (found []difference) {
	descend := func(step string, before, after any) {
		for _, d := range compare(before, after, depth+1) {
			found = append(found, difference{step + d.path, d.before, d.after})
		}
	}
	whole := []difference{{"", before, after}}
	oldObject, wasObject := before.(map[string]any)
	newObject, isObject := after.(map[string]any)
	oldArray, wasArray := before.([]any)
	newArray, isArray := after.([]any)
	switch {
	case depth < maxPathDepth && wasObject && isObject:
		both := maps.Clone(oldObject)
		maps.Copy(both, newObject)
		for _, name := range slices.Sorted(maps.Keys(both)) {
			descend(stepTo(name), member(oldObject, name), member(newObject, name))
		}
	case depth < maxPathDepth && wasArray && isArray:
		// An element that is added or removed does not change those that only move.
		for len(oldArray) != len(newArray) && len(oldArray) > 0 && len(newArray) > 0 &&
			reflect.DeepEqual(oldArray[len(oldArray)-1], newArray[len(newArray)-1]) {
			oldArray, newArray = oldArray[:len(oldArray)-1], newArray[:len(newArray)-1]
		}
		for i := 0; i < max(len(oldArray), len(newArray)) && len(found) <= maxDifferences; i++ {
			descend(fmt.Sprintf("[%d]", i), element(oldArray, i), element(newArray, i))
		}
	case !reflect.DeepEqual(before, after):
		return whole
	}
	if depth > 0 && len(found) > maxDifferences {
		return whole
	}
	return found
}

var identifier = regexp.MustCompile(`^[\pL_][\pL\pN_]*$`)

func stepTo(name string) string {
	if identifier.MatchString(name) {
		return "." + name
	}
	return "[" + strconv.Quote(name) + "]"
}

func member(object map[string]any, name string) any {
	if v, ok := object[name]; ok {
		return v
	}
	return absent{}
}

func element(array []any, i int) any {
	if i < len(array) {
		return array[i]
	}
	return absent{}
}
