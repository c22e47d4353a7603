// Package rowjson reads rows from JSON as exports, encoding/json and other tools write it, and
// writes them as people would. It needs only a table's description. The exact form,
// which is the base of the readable one, is [rowcodec.Printer]'s.
package rowjson

import (
	"encoding"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"math/big"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/worktable/worktable/persist/schema"
	"github.com/worktable/worktable/persist/zones"
)

// A form is how people write the values of a type that is stored as bytes.
type form struct {
	example string
	format  func(content string) (text string, ok bool) // not ok if the type could not have stored content
	parse   func(text string) (content string, err error)
}

// formOf knows a type by its name, which is all that a description has. It returns nil for others.
func formOf(typ *schema.Type) *form {
	switch {
	case typ.Kind == schema.Array && typ.Len == 16 && typ.Elem.Kind == schema.Uint8:
		return &uuidForm
	case typ.Kind == schema.Bytes && typ.Name == "net.IP":
		return &ipForm
	case typ.Kind == schema.Binary:
		return binaryForms[typ.Name]
	case typ.Kind == schema.Codec && typ.Name == "*time.Location by ZoneNames":
		return &zoneForm
	}
	return nil
}

var binaryForms = map[string]*form{
	"netip.Prefix":    marshalerForm[netip.Prefix]("192.0.2.0/24"),
	"netip.AddrPort":  marshalerForm[netip.AddrPort]("192.0.2.1:80"),
	"url.URL":         {"https://example.com/", formatURL, parseURL},
	"decimal.Decimal": {"12.50", formatDecimal, parseDecimal},
}

// base64 believes that a text is that only if it gives a value of the type, since 1000 and others are also base64.
func (f *form) base64(text string) (data []byte, ok bool) {
	data, err := base64.StdEncoding.Strict().DecodeString(text)
	if err == nil {
		_, ok = f.format(string(data))
	}
	return data, ok
}

// read takes a value in either form.
func (f *form) read(text string) (content string, err error) {
	if data, ok := f.base64(text); ok {
		return string(data), nil
	}
	if content, err = f.parse(strings.TrimSpace(text)); err != nil {
		return "", fmt.Errorf("%.60q is neither like %q nor the base64 of such a value", text, f.example)
	}
	return content, nil
}

// Readable returns a value as people write it, if that reads back as the very same bytes.
func Readable(typ *schema.Type, content string) (text string, ok bool) {
	f := formOf(typ)
	if f == nil {
		return "", false
	}
	text, ok = f.format(content)
	if !ok {
		return "", false
	}
	back, err := f.read(text)
	return text, err == nil && back == content
}

var uuidForm = form{
	example: "f81d4fae-7dec-11d0-a765-00a0c91e6bf6",
	format: func(b string) (string, bool) {
		if len(b) != 16 {
			return "", false
		}
		return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:]), true
	},
	parse: func(text string) (string, error) {
		b, err := hex.DecodeString(strings.ReplaceAll(text, "-", ""))
		if err == nil && len(b) != 16 {
			err = errors.New("not 16 bytes")
		}
		return string(b), err
	},
}

// ipForm keeps the two lengths of an IPv4 address apart, as netip does. A net.IP can hold any bytes,
// and no address is also base64.
var ipForm = form{
	example: "192.0.2.1",
	format: func(content string) (string, bool) {
		addr, _ := netip.AddrFromSlice([]byte(content))
		return addr.String(), true
	},
	parse: func(text string) (string, error) {
		addr, err := netip.ParseAddr(text)
		if addr.Zone() != "" {
			err = errors.New("a net.IP has no zone")
		}
		return string(addr.AsSlice()), err
	},
}

var zoneForm = form{
	example: "Europe/Berlin",
	format: func(content string) (string, bool) {
		_, err := zones.Parse(content)
		return content, err == nil
	},
	parse: func(text string) (string, error) {
		zone, err := zones.Parse(text)
		if err != nil {
			return "", err
		}
		return zones.Format(zone), nil
	},
}

type marshaler[T any] interface {
	*T
	encoding.BinaryMarshaler
	encoding.BinaryUnmarshaler
	encoding.TextMarshaler
	encoding.TextUnmarshaler
}

// marshalerForm serves a type that is stored by its binary marshaler and has a text one too.
func marshalerForm[T any, P marshaler[T]](example string) *form {
	return &form{
		example: example,
		format: func(content string) (string, bool) {
			v := P(new(T))
			if v.UnmarshalBinary([]byte(content)) != nil {
				return "", false
			}
			text, err := v.MarshalText()
			return string(text), err == nil
		},
		parse: func(text string) (string, error) {
			v := P(new(T))
			if err := v.UnmarshalText([]byte(text)); err != nil {
				return "", err
			}
			content, err := v.MarshalBinary()
			return string(content), err
		},
	}
}

func formatURL(content string) (string, bool) {
	text, err := parseURL(content)
	return text, err == nil && text == content
}

func parseURL(text string) (string, error) {
	u, err := url.Parse(text)
	if err != nil {
		return "", err
	}
	return u.String(), nil
}

// checkText refuses what the unmarshaler of a known text type would, since a read could only panic.
// It returns the text as the marshaler writes it, so that equal values are equal keys.
func checkText(typ *schema.Type, text string) (string, error) {
	switch trimmed := strings.TrimSpace(text); typ.Name {
	case "big.Int":
		if v, ok := new(big.Int).SetString(trimmed, 10); ok {
			return v.String(), nil
		}
		return "", fmt.Errorf("%.60q is not a whole number", text)
	case "big.Rat":
		if v, ok := new(big.Rat).SetString(trimmed); ok {
			return v.RatString(), nil
		}
		return "", fmt.Errorf("%.60q is not a fraction such as 1/3", text)
	case "big.Float":
		if !storedFloat.MatchString(text) {
			return "", fmt.Errorf(`%.60q is not a value, a precision and a rounding mode, such as "0x1.8p+00 53 0"`, text)
		}
	}
	return text, nil
}

var storedFloat = regexp.MustCompile(`^(0|([+-]Inf|-?0x[01](\.[0-9a-f]+)?p[+-][0-9]{1,10}) [0-9]{1,10} [0-5])$`)

// IsNumeric reports whether a marshaled type is a known kind of number.
func IsNumeric(typ *schema.Type) bool {
	return slices.Contains([]string{"big.Int", "big.Rat", "big.Float", "decimal.Decimal"}, typ.Name)
}
