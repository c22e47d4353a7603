package rowjson

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/netip"
	"regexp"
	"strconv"
	"strings"

	"github.com/worktable/worktable/persist/schema"
)

// appendNumber also takes a number in quotes, as the keys of an object and NaN must be.
func appendNumber(out []byte, kind schema.Kind, v value) ([]byte, error) {
	text := string(v)
	if v.isString() {
		text = strings.TrimSpace(text[1 : len(text)-1])
	} else if (kind.Signed() || kind.Unsigned()) && v.isNumber() {
		text = wholeNumber(text) // not of a string, in which "5.000" may be thousands
	} else if sign, infinite := strings.CutSuffix(strings.Replace(text, "9.0e+999", "1e999", 1), "1e999"); infinite && len(sign) < 2 {
		text = sign + "Inf" // as sqlite3 writes it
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

// wholeNumber spells a JSON number with only digits if it is whole, since tools that hold every number as
// a float write 5.0 and 2.5e+06.
func wholeNumber(number string) string {
	if !strings.ContainsAny(number, ".eE") {
		return number
	}
	mantissa, power, _ := strings.Cut(strings.ToLower(number), "e")
	exponent, err := strconv.ParseInt("0"+strings.TrimLeft(power, "+-"), 10, 8)
	if strings.HasPrefix(power, "-") {
		exponent = -exponent
	}
	whole, fraction, _ := strings.Cut(mantissa, ".")
	digits := strings.TrimRight(whole+fraction, "0")
	zeros := len(whole) + int(exponent) - len(digits)
	switch {
	case strings.Trim(digits, "-") == "":
		return "0"
	case err != nil || zeros < 0:
		return number
	}
	return digits + strings.Repeat("0", zeros)
}

// appendBool also takes what SQL has for one, and the same in quotes.
func appendBool(out []byte, v value) ([]byte, error) {
	switch string(bytes.Trim(v, `"`)) {
	case "false", "0":
		return append(out, 0), nil
	case "true", "1":
		return append(out, 1), nil
	}
	return nil, v.isNot("true or false")
}

// blobLiteral matches bytes as SQL writes them, which is never base64.
var blobLiteral = regexp.MustCompile(`^(?:[xX]'([[:xdigit:]]*)'|\\x([[:xdigit:]]*))$`)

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
	if IsNumeric(typ) && v.isNumber() {
		v = value(`"` + string(v) + `"`)
	}
	text, err := readText(v)
	switch f := formOf(typ); {
	case err != nil && typ.Name == "url.URL" && v.isObject():
		return urlOfFields(v)
	case err != nil:
		return "", err
	case typ.Kind == schema.Text:
		return checkText(typ, text)
	case strings.ContainsAny(text, `'\`) && blobLiteral.MatchString(text):
		data, err := hex.DecodeString(strings.Trim(text, `xX'\`))
		return string(data), err
	case f != nil:
		return f.read(text)
	}
	data, err := base64.StdEncoding.DecodeString(text)
	if err != nil {
		return "", fmt.Errorf("%s: %w", v.shown(), ErrRawBlob)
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
