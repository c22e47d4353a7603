package browse

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/worktable/worktable/internal/fieldwalk"
	"github.com/worktable/worktable/persist/keyplan"
	"github.com/worktable/worktable/persist/schema"
)

// A row's JSON has some values in other forms than keyplan reads. This file reads those too, so that whatever
// is shown can be asked for.

// A ValueError says which parameter of a request is at fault.
type ValueError struct {
	Parameter string
	Place     int // among the parameters of that name
	Err       error
}

func (e *ValueError) Error() string { return e.Err.Error() }
func (e *ValueError) Unwrap() error { return e.Err }

// ParseTime reads a time, or a duration before now.
func ParseTime(text string) (time.Time, error) {
	text = strings.TrimSpace(text)
	if ago, err := time.ParseDuration(strings.TrimSuffix(text, " ago")); err == nil {
		return time.Now().Add(-ago.Abs()), nil
	}
	t, err := keyplan.ParseTime(zoneName.ReplaceAllString(text, ""))
	if err != nil && !strings.Contains(text, "-") {
		err = fmt.Errorf("%w, or how long ago as 10m or 48h", err)
	}
	return t, err
}

// zoneName matches what follows the offset of a time in a named zone.
var zoneName = regexp.MustCompile(`\[[^\]]*\]$`)

// A keyField is one field of an index.
type keyField struct {
	index *keyplan.IndexPlan
	place int
	typ   *schema.Type
}

func fieldOf(table *schema.Table, x *keyplan.IndexPlan, place int) keyField {
	typ := new(schema.Type) // past the last field, ParseValue has the error
	if place < len(x.Fields) {
		typ = fieldwalk.KeyType(table, x.Fields[place])
	}
	return keyField{x, place, typ}
}

// The objects that a row's JSON has for text that is not UTF-8, and for a time that RFC 3339 cannot hold.
var (
	base64Object = regexp.MustCompile(`^\{"base64": ?"([A-Za-z0-9+/]*=*)"\}$`)
	timeObject   = regexp.MustCompile(`^\{"unix":(-?\d+),"nanos":(\d{1,9})[,}]`)
)

// parse reads a value. If shown is set, a row's JSON wins where it differs from what the command takes: a string
// may be in quotes, and bytes are base64.
func (f keyField) parse(text string, shown bool) (keyplan.Arg, error) {
	var unquoted string
	isQuoted := strings.HasPrefix(text, `"`) && json.Unmarshal([]byte(text), &unquoted) == nil
	decoded, err := base64.StdEncoding.Strict().DecodeString(strings.TrimSpace(text))
	isBase64 := err == nil

	switch kind := f.typ.Kind; {
	case kind == schema.String && shown && isQuoted:
		return keyplan.Arg{Text: unquoted}, nil
	case kind == schema.String && base64Object.MatchString(text):
		if decoded, err := base64.StdEncoding.DecodeString(base64Object.FindStringSubmatch(text)[1]); err == nil {
			return keyplan.Arg{Text: string(decoded)}, nil
		}
	case kind == schema.Bytes && !isAddress(f.typ) && shown && isBase64 && !isHex(text) && !f.isNil(text):
		return keyplan.Arg{Text: string(decoded)}, nil
	case kind == schema.Array && isBase64 && len(decoded) == f.typ.Len && !f.reads(text):
		return keyplan.Arg{Text: string(decoded)}, nil
	case timeObject.MatchString(text) && kind != schema.String && kind != schema.Bytes:
		var t struct{ Unix, Nanos int64 }
		if json.Unmarshal([]byte(text), &t) == nil {
			return keyplan.TimeArg(time.Unix(t.Unix, t.Nanos)), nil
		}
	case kind == schema.Time:
		text = zoneName.ReplaceAllString(strings.TrimSpace(text), "")
	case kind == schema.Struct && strings.HasPrefix(text, "{"):
		text = listOfMembers(text, f.typ)
	}
	return f.index.ParseValue(f.place, text)
}

func (f keyField) reads(text string) bool {
	_, err := f.index.ParseValue(f.place, text)
	return err == nil
}

func (f keyField) isNil(text string) bool {
	value, err := f.index.ParseValue(f.place, text)
	return err == nil && value.Nil
}

func isHex(text string) bool {
	digits, marked := strings.CutPrefix(text, "0x")
	_, err := hex.DecodeString(digits)
	return marked && err == nil
}

// listOfMembers turns the JSON of a struct into the list that keyplan reads. Any other text stays as it is.
func listOfMembers(text string, typ *schema.Type) string {
	var members map[string]json.RawMessage
	if json.Unmarshal([]byte(text), &members) != nil {
		return text
	}
	var items []string
	for _, f := range typ.Fields {
		item, given := members[f.Name]
		var shown string
		_ = json.Unmarshal(item, &shown) // it stays empty unless the member is a string
		data, err := base64.StdEncoding.DecodeString(shown)
		if match := base64Object.FindSubmatch(item); match != nil {
			data, err = base64.StdEncoding.DecodeString(string(match[1]))
			shown = string(data)
		}
		switch kind := f.Type.Kind; {
		case isNullable(typ) && (f.Name == "Valid" || schema.IsModifier(f.Name, kind)):
			if f.Name == "Valid" && string(item) == "false" {
				return "null"
			}
		case kind == schema.Struct && !given && f.Embedded:
			items = append(items, listOfMembers(text, f.Type))
		case kind == schema.Struct:
			items = append(items, listOfMembers(string(item), f.Type))
		case kind == schema.String && given:
			items = append(items, strconv.Quote(shown))
		case kind == schema.Time:
			items = append(items, zoneName.ReplaceAllString(shown, ""))
		case (kind == schema.Bytes && !isAddress(f.Type) || kind == schema.Array) && err == nil:
			items = append(items, "0x"+hex.EncodeToString(data))
		default:
			items = append(items, string(item))
		}
	}
	return strings.Join(items, ", ")
}

// isNullable reports whether a struct is one value and its Valid, perhaps with a modifier.
func isNullable(typ *schema.Type) bool {
	values := slices.DeleteFunc(slices.Clone(typ.Fields), func(f schema.Field) bool { return schema.IsModifier(f.Name, f.Type.Kind) })
	return len(values) == 2 && slices.ContainsFunc(values, func(f schema.Field) bool { return f.Name == "Valid" && f.Type.Kind == schema.Bool })
}

// format writes a value so that parse reads it back, and JSON can hold it.
func (f keyField) format(value keyplan.Arg) string {
	text := f.index.FormatValue(f.place, value)
	switch year := value.Time().Year(); {
	case f.typ.Kind == schema.String && (!utf8.ValidString(text) || base64Object.MatchString(text)):
		return fmt.Sprintf(`{"base64":%q}`, base64.StdEncoding.EncodeToString([]byte(text)))
	case f.typ.Kind == schema.Time && (year < 0 || year > 9999):
		return fmt.Sprintf(`{"unix":%d,"nanos":%d}`, value.Time().Unix(), value.Time().Nanosecond())
	}
	return text
}

func isAddress(typ *schema.Type) bool {
	return typ.Kind == schema.Addr || typ.Kind == schema.Bytes && typ.Name == "net.IP"
}

// HasPrefixes reports whether a key of a type can be narrowed by its start.
func HasPrefixes(typ *schema.Type) bool {
	return typ.Kind == schema.String || typ.Kind == schema.Bytes || typ.Kind == schema.Addr
}
