package rowjson

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/worktable/worktable/persist/zones"
)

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

// readTime returns a time and the word for its zone. A time without a zone is in local, or if that is nil in UTC.
func readTime(v value, local *time.Location) (t time.Time, zone int32, err error) {
	var name string
	if v.isObject() {
		t, name, err = readTimeObject(v)
	} else {
		t, name, err = readTimeText(v, cmp.Or(local, time.UTC))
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

// timeText matches a date, a time of day and an offset, as in RFC 3339, SQL and time.Time.String.
var timeText = regexp.MustCompile(`^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d)(:\d\d(?:[.,]\d+)?)? ?(?:(Z|UTC|GMT)|([+-]\d\d):?(\d\d)?(?: [A-Z0-9+-]+(?: M=[+-][\d.]+)?)?)?)?$`)

func readTimeText(v value, local *time.Location) (t time.Time, zone string, err error) {
	text, _ := v.text() // what is no string is no time
	text = strings.TrimSpace(text)
	if rest, closed := strings.CutSuffix(text, "]"); closed && strings.Contains(rest, "[") {
		text, zone, _ = strings.Cut(rest, "[")
	}
	layout, hasOffset := time.RFC3339, len(text) != len(time.DateTime)
	if !hasOffset {
		layout = time.DateTime
	}
	if t, err = time.Parse(layout, text); err != nil {
		m := timeText.FindStringSubmatch(strings.ToUpper(text))
		if m == nil {
			return t, "", v.isNot("a time, such as 2006-01-02T15:04:05Z")
		}
		offset := "Z"
		if hasOffset = m[4]+m[5] != ""; m[5] != "" && !strings.Contains(text, "+0000 UTC") {
			offset = m[5] + ":" + cmp.Or(m[6], "00")
		}
		if t, err = time.Parse(time.RFC3339, m[1]+"T"+cmp.Or(m[2], "00:00")+cmp.Or(m[3], ":00")+offset); err != nil {
			return t, "", v.isNot("a date and a time that exist")
		}
	}
	if zone != "" && t.Location() == time.UTC {
		if local, err = time.LoadLocation(zone); err != nil {
			return t, "", err
		}
		if hasOffset { // after a Z, the name says in which zone to show the instant
			t = t.In(local)
		}
	}
	if !hasOffset && local != time.UTC {
		t, err = onClocksOf(local, t)
	}
	return t, zone, err
}

// onClocksOf returns the instant at which the clocks of a zone show what a time in UTC does.
func onClocksOf(zone *time.Location, shown time.Time) (t time.Time, err error) {
	var instants []time.Time
	for _, near := range []time.Duration{-24 * time.Hour, 24 * time.Hour} {
		_, offset := shown.Add(near).In(zone).Zone()
		t = shown.Add(-time.Duration(offset) * time.Second).In(zone)
		if _, actual := t.Zone(); actual == offset && (instants == nil || !t.Equal(instants[0])) {
			instants = append(instants, t)
		}
	}
	switch len(instants) {
	case 0:
		return t, fmt.Errorf("the clocks in %s never show %s", zone, shown.Format(time.DateTime))
	case 2:
		return t, fmt.Errorf("the clocks in %s show %s twice; give the time its offset", zone, shown.Format(time.DateTime))
	}
	return instants[0], nil
}
