package rowjson

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/netip"
	"strconv"
	"strings"
	"time"

	"github.com/worktable/worktable/persist/schema"
	"github.com/worktable/worktable/persist/zones"
)

// appendNumber also takes a number in quotes, as the keys of an object and NaN must be.
func appendNumber(out []byte, kind schema.Kind, v value) ([]byte, error) {
	text := string(v)
	if v.isString() {
		text = strings.TrimSpace(text[1 : len(text)-1])
	} else if whole, fraction, _ := strings.Cut(text, "."); (kind.Signed() || kind.Unsigned()) && strings.Trim(fraction, "0") == "" {
		text = whole // tools that hold every number as a float write 5.0, but "5.000" may be thousands
	}
	var bits uint64
	var err error
	wanted := "a whole number"
	switch size := 8 * kind.Size(); {
	case kind.Signed():
		var n int64
		n, err = strconv.ParseInt(text, 10, size)
		bits = uint64(n)
	case kind.Unsigned():
		wanted += " from 0 up"
		bits, err = strconv.ParseUint(text, 10, size)
	default:
		var f float64
		wanted = "a number"
		f, err = strconv.ParseFloat(text, size)
		bits = math.Float64bits(f)
		if kind == schema.Float32 {
			bits = uint64(math.Float32bits(float32(f)))
		}
	}
	switch {
	case errors.Is(err, strconv.ErrRange):
		return nil, v.isNot("in the range of " + string(kind))
	case err != nil:
		return nil, v.isNot(wanted)
	}
	return binary.LittleEndian.AppendUint64(out, bits)[:len(out)+kind.Size()], nil
}

func appendBool(out []byte, v value) ([]byte, error) {
	switch string(v) {
	case "false":
		return append(out, 0), nil
	case "true":
		return append(out, 1), nil
	}
	return nil, v.isNot("true or false")
}

// A jsonTime is what JSON has for a time that RFC 3339 cannot hold.
type jsonTime struct {
	Unix   int64
	Nanos  uint32
	Offset int32
	Zone   string
}

func appendTime(out []byte, t time.Time, zone int32) []byte {
	out = binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint64(out, uint64(t.Unix())), uint32(t.Nanosecond()))
	return binary.LittleEndian.AppendUint32(out, uint32(zone))
}

// readTime returns a time and the word for its zone.
func readTime(v value) (t time.Time, zone int32, err error) {
	var name string
	if v.isObject() {
		t, name, err = readTimeObject(v)
	} else {
		t, name, err = readTimeText(v)
	}
	if err != nil || name == "" || name == "UTC" && t.Location() == time.UTC {
		zone, wordErr := zones.Word(t, false)
		return t, zone, cmp.Or(err, wordErr)
	}
	_, offset := t.Zone()
	zone, known := zones.Named(name, offset)
	if !known {
		return t, 0, fmt.Errorf("%.60q is not the name of a time zone, such as Europe/Berlin", name)
	}
	return t, zone, nil
}

func readTimeObject(v value) (t time.Time, zone string, err error) {
	var given jsonTime
	decoder := json.NewDecoder(bytes.NewReader(v))
	decoder.DisallowUnknownFields()
	if decoder.Decode(&given) != nil || given.Nanos >= 1e9 {
		return t, "", v.isNot(`a time as {"unix", "nanos", "offset"}`)
	}
	t = time.Unix(given.Unix, int64(given.Nanos))
	switch _, local := t.Zone(); int(given.Offset) {
	case 0:
		t = t.UTC() // this form does not tell the two apart, and UTC is the usual one
	case local:
	default:
		t = t.In(time.FixedZone("", int(given.Offset)))
	}
	return t, given.Zone, nil
}

func readTimeText(v value) (t time.Time, zone string, err error) {
	text, _ := v.text() // what is no string is no time
	text = strings.TrimSpace(text)
	if rest, closed := strings.CutSuffix(text, "]"); closed && strings.Contains(rest, "[") {
		text, zone, _ = strings.Cut(rest, "[")
	}
	text = strings.Replace(strings.ToUpper(text), " ", "T", 1)
	for _, offset := range []string{"Z07:00", "Z0700", "Z07"} {
		if t, err = time.Parse("2006-01-02T15:04:05"+offset, text); err != nil {
			continue
		}
		// After a Z, the name says in which zone to show the instant.
		if zone != "" && t.Location() == time.UTC {
			location, err := time.LoadLocation(zone)
			if err != nil {
				return t, "", err
			}
			t = t.In(location)
		}
		return t, zone, nil
	}
	return t, "", v.isNot("a time with a zone, such as 2006-01-02T15:04:05Z")
}

// readContent reads a value of a kind that is stored as a run of bytes.
func readContent(typ *schema.Type, v value) (string, error) {
	switch typ.Kind {
	case schema.JSON:
		var compact bytes.Buffer
		err := json.Compact(&compact, v)
		return compact.String(), err
	case schema.String:
		return readText(v)
	case schema.Addr:
		return readAddr(v)
	}
	if isNumeric(typ) && v.isNumber() {
		v = value(`"` + string(v) + `"`)
	}
	text, err := readText(v)
	switch f := formOf(typ); {
	case err != nil:
		return "", err
	case typ.Kind == schema.Text:
		return checkText(typ, text)
	case f != nil:
		return f.read(text)
	}
	data, err := base64.StdEncoding.DecodeString(text)
	if err != nil {
		return "", v.isNot("base64")
	}
	return string(data), nil
}

// readText reads a string, or the object that stands for one that is not UTF-8.
func readText(v value) (string, error) {
	if !v.isObject() {
		return v.text()
	}
	var members map[string][]byte
	if json.Unmarshal(v, &members) != nil || len(members) != 1 || members["base64"] == nil {
		return "", v.isNot(`a string, or {"base64": "..."}`)
	}
	return string(members["base64"]), nil
}

func readAddr(v value) (string, error) {
	text, err := readText(v)
	if err != nil {
		return "", err
	}
	var addr netip.Addr
	if addr.UnmarshalText([]byte(strings.TrimSpace(text))) != nil {
		return "", fmt.Errorf("%.60q is not an IP address", text)
	}
	content, err := addr.MarshalBinary()
	return string(content), err
}
