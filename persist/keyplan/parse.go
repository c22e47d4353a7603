package keyplan

import (
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"math/big"
	"net/netip"
	"strconv"
	"strings"
	"time"

	"github.com/worktable/worktable/persist/schema"
)

// ParseValue reads a value of one of the index's fields, counted from 0, as people type it:
//
//	string          the text itself, spaces and quotes included
//	boolean         true or false
//	number          in decimal; an integer also in hexadecimal after 0x
//	time            RFC 3339; the zone (UTC), the seconds or the whole time of day may be left out
//	byte array      hexadecimal, with any dashes or colons, so also a UUID
//	bytes           hexadecimal after 0x, or else as a string
//	address types   as netip reads them
//	struct          its parts with "," between them, in parentheses or not
//
// Where nil is a key, it is null. There, and in a struct, a string may be quoted as in Go.
// The error is an ErrInvalidKey that says what was expected.
func (x *IndexPlan) ParseValue(field int, text string) (Arg, error) {
	if field < 0 || field >= len(x.fields) {
		return Arg{}, x.errInvalid(fmt.Sprintf("there is no field for value %d, since it has only %d", field+1, len(x.fields)))
	}
	parts, items := x.partsOf(field), []string{text}
	switch f := &parts[0]; {
	case len(parts) == 1 && f.kind == schema.String && !f.marked:
		return Arg{Text: text}, nil
	case f.marked && strings.EqualFold(strings.TrimSpace(text), nullText):
		return Arg{Nil: true}, nil
	case len(parts) > 1:
		items = splitList(text)
	}
	refuse := func(text string, err error) error {
		return x.errInvalid(fmt.Sprintf("%s cannot be %.100q: %v", strings.Join(x.Fields[field], "."), text, err))
	}
	if len(items) != len(parts) {
		return Arg{}, refuse(text, fmt.Errorf("write %d values with commas between them", len(parts)))
	}
	args := make([]Arg, len(parts))
	for i, item := range items {
		a, err := parts[i].parse(item)
		if err != nil {
			return Arg{}, refuse(item, err)
		}
		args[i] = a
	}
	return StructArg(args...), nil
}

// splitList splits at the commas that are not inside quotes.
func splitList(text string) (items []string) {
	text = strings.TrimSpace(text)
	if strings.HasPrefix(text, "(") && strings.HasSuffix(text, ")") {
		text = text[1 : len(text)-1]
	}
	for more := true; more; {
		text = strings.TrimSpace(text)
		quoted, _ := strconv.QuotedPrefix(text) // empty if the item is not quoted
		var rest string
		rest, text, more = strings.Cut(text[len(quoted):], ",")
		items = append(items, quoted+strings.TrimSpace(rest))
	}
	return items
}

func (f *keyPart) parse(typed string) (Arg, error) {
	text := strings.TrimSpace(typed)
	if f.marked && strings.EqualFold(text, nullText) {
		return Arg{Nil: true}, nil
	}
	if unquoted, err := strconv.Unquote(text); err == nil && text[0] == '"' {
		if f.class == textKey && !f.ip {
			return Arg{Text: unquoted}, nil
		}
		text = unquoted
	}
	switch {
	case f.class <= floatKey || f.class == bigKey:
		return f.parseNumber(text)
	case f.class == timeKey:
		return parseTime(text)
	case f.class == arrayKey:
		digits, _ := cutHexMark(text)
		bytes, err := hex.DecodeString(strings.NewReplacer("-", "", ":", "").Replace(digits))
		if err != nil || len(bytes) != f.width {
			return Arg{}, fmt.Errorf("write %d hexadecimal digits", 2*f.width)
		}
		return Arg{Text: string(bytes)}, nil
	case f.class != textKey || f.ip:
		return f.parseAddress(text)
	}
	if digits, isHex := cutHexMark(text); isHex && f.kind == schema.Bytes {
		bytes, err := hex.DecodeString(digits)
		if err != nil {
			return Arg{}, errors.New("write pairs of hexadecimal digits after 0x, or put the text in quotes")
		}
		return Arg{Text: string(bytes)}, nil
	}
	return Arg{Text: typed}, nil
}

func cutHexMark(text string) (digits string, found bool) {
	return strings.CutPrefix(strings.ToLower(text), "0x")
}

func (f *keyPart) parseNumber(text string) (Arg, error) {
	switch {
	case f.kind == schema.Bool:
		v, err := strconv.ParseBool(strings.ToLower(text))
		if err != nil {
			return Arg{}, errors.New("write true or false")
		}
		if v {
			return Arg{Word: 1}, nil
		}
		return Arg{}, nil
	case f.class == floatKey:
		v, err := strconv.ParseFloat(text, 8*f.width)
		if err != nil || math.IsNaN(v) {
			return Arg{}, fmt.Errorf("write a number that fits a %s", f.kind)
		}
		return Arg{Word: math.Float64bits(v)}, nil
	case len(text) > 2*schema.MaxKey:
		return Arg{}, errors.New("it has more digits than any key")
	}
	base := 10 // so that a leading 0 does not mean octal
	if _, isHex := cutHexMark(strings.TrimLeft(text, "+-")); isHex {
		base = 0
	}
	v, ok := new(big.Int).SetString(text, base)
	switch unused := f.unusedBits(); {
	case !ok:
		return Arg{}, errors.New("write a whole number")
	case f.class == bigKey:
		return Arg{Text: v.String()}, nil
	case f.class == signedKey && v.IsInt64() && v.Int64()<<unused>>unused == v.Int64():
		return Arg{Word: uint64(v.Int64())}, nil
	case f.class == unsignedKey && v.IsUint64() && v.BitLen() <= 8*f.width:
		return Arg{Word: v.Uint64()}, nil
	}
	return Arg{}, fmt.Errorf("it is out of the range of %s", f.kind)
}

// timeLayouts also read a fraction of a second.
var timeLayouts = []string{
	time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04Z07:00", "2006-01-02T15:04", time.DateOnly,
	"2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05Z07", "2006-01-02T15:04Z0700",
}

func parseTime(text string) (Arg, error) {
	t, err := ParseTime(text)
	return TimeArg(t), err
}

// ParseTime reads a time as people type it. Without a zone it is in UTC.
func ParseTime(text string) (time.Time, error) {
	text = strings.TrimSpace(strings.TrimSuffix(strings.ToUpper(text), "UTC"))
	text = strings.NewReplacer(" +", "+", " -", "-", " ", "T").Replace(text)
	for _, layout := range timeLayouts {
		t, err := time.Parse(layout, text)
		if err == nil {
			return t, nil
		}
		if cause, ok := errors.AsType[*time.ParseError](err); ok && strings.HasSuffix(cause.Message, "out of range") {
			return t, errors.New("there is no such date or time" + cause.Message)
		}
	}
	return time.Time{}, errors.New("write a time as 2006-01-02T15:04:05Z, or a date as 2006-01-02")
}

func (f *keyPart) parseAddress(text string) (Arg, error) {
	switch {
	case text == "":
		return Arg{}, nil
	case f.class == addrPortKey:
		v, err := netip.ParseAddrPort(text)
		return AddrPortArg(v), err
	case f.class == prefixKey:
		v, err := netip.ParsePrefix(text)
		return PrefixArg(v), err
	}
	v, err := netip.ParseAddr(text)
	if f.ip {
		return Arg{Text: string(v.AsSlice())}, err
	}
	return AddrArg(v), err
}
