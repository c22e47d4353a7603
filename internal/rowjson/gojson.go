package rowjson

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"log/slog"
	"math/big"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/worktable/worktable/persist/schema"
)

// encoding/json writes most values as an export does. This file has those that it writes in another form.

// IsRawMessage reports whether a type is json.RawMessage.
func IsRawMessage(typ *schema.Type) bool {
	return typ.Kind == schema.Bytes && typ.Go != nil && typ.Go.Name == "json.RawMessage"
}

// ownForm appends a value, which is not null, of a type that may have written it itself.
func (r *Reader) ownForm(typ *schema.Type, v value) error {
	if IsRawMessage(typ) {
		return r.rawMessage(typ, v)
	}
	if stored, known := r.knownForm(typ, v); known {
		return r.storedForm(typ, stored)
	}
	writes := typ.Go.Writes
	if writes == "" || writes == schema.Text && !v.isString() {
		return r.storedForm(typ, v)
	}
	from := r.source()
	if typ.Go.Through != "" && typ.Kind == schema.Struct && (from == FromGo || !v.isObject()) {
		return r.storedForm(typ, object1(typ.Go.Through, v))
	}
	if from == FromExport {
		return r.storedForm(typ, v)
	}
	own := fmt.Sprintf("what the marshaler of %s has made of another", typ.Go.Name)
	if from == "" && r.storedForm(typ, v) == nil {
		return twoSources(v.shown(), "the value as it is stored", own+", and is refused")
	}
	return fmt.Errorf("%s is %s value, and only the program has that code; give the value as it is stored, with -from export", v.shown(), own)
}

func object1(name string, member value) value {
	return fmt.Appendf(nil, "{%q:%s}", name, []byte(member))
}

// knownForm translates the JSON of well-known types to the stored form. Any other value is left for that to judge.
func (r *Reader) knownForm(typ *schema.Type, v value) (stored value, known bool) {
	text, err := v.text()
	isText := err == nil
	switch name := typ.Go.Name; {
	case name == "json.Number" && v.isNumber():
		return quote(string(v)), true
	case name == "slog.Level":
		var level slog.Level
		if level.UnmarshalText([]byte(text)) == nil {
			return strconv.AppendInt(nil, int64(level), 10), true
		}
	case name == "time.Duration":
		if d, err := time.ParseDuration(text); err == nil {
			return strconv.AppendInt(nil, int64(d), 10), true
		}
	case name == "big.Float" && isText && r.source() == FromGo:
		if f := new(big.Float); f.UnmarshalText([]byte(text)) == nil {
			return quote(fmt.Sprintf("%s %d %d", f.Text('x', -1), f.Prec(), f.Mode())), true
		}
	case name == "net.IP" && isText && text == "" && r.source() == FromGo:
		return value("null"), true
	case (name == "v1.Time" || name == "v1.MicroTime" || name == "v1.Duration") && len(typ.Fields) == 1: // of Kubernetes
		if isText {
			return object1(typ.Fields[0].Name, v), true
		}
	default:
		isUUID := formOf(typ) == &uuidForm && strings.HasSuffix(name, "UUID")
		library, _, _ := strings.Cut(name, ".")
		isNullable := NullableValue(r.plan.Table, typ) != nil && slices.Contains([]string{"uuid", "pgtype", "null", "zero", "decimal"}, library)
		return v, isUUID || isNullable || IsNumeric(typ) || formOf(typ) != nil && formOf(typ) != &uuidForm
	}
	return v, true
}

func quote(text string) value {
	quoted, _ := json.Marshal(text) // every string can be written
	return quoted
}

// rawMessage appends a json.RawMessage, which an export writes in base64 and encoding/json as it is.
func (r *Reader) rawMessage(typ *schema.Type, v value) error {
	if text, err := readText(v); err == nil && r.source() != FromGo {
		_, err := base64.StdEncoding.DecodeString(text)
		switch isBytes := err == nil || blobLiteral.MatchString(text); {
		case isBytes && r.source() == FromExport:
			return r.storedForm(typ, v)
		case isBytes && v.isString():
			return twoSources(v.shown(), "the bytes that it spells", "a JSON string")
		}
	}
	var compact bytes.Buffer
	if err := json.Compact(&compact, v); err != nil {
		return err
	}
	r.appendContent(typ.Kind, compact.String())
	return nil
}

// quoted appends a field with the json option "string". Numbers and booleans may be in quotes anyway, but a
// string is then in quotes twice.
func (r *Reader) quoted(typ *schema.Type, v value) error {
	inner := r.plan.Table.Resolve(typ)
	if inner.Kind == schema.Pointer {
		inner = r.plan.Table.Resolve(inner.Elem)
	}
	if text, _ := v.text(); inner.Kind == schema.String && strings.HasPrefix(text, `"`) && json.Valid([]byte(text)) {
		switch r.source() {
		case FromGo:
			v = value(strings.TrimSpace(text))
		case "":
			return twoSources(v.shown(), "a text with its quotes", "one without them")
		}
	}
	return r.value(typ, v)
}

// urlOfFields reads a url.URL as encoding/json writes it, which is as a struct.
func urlOfFields(v value) (string, error) {
	var u url.URL
	decoder := json.NewDecoder(bytes.NewReader(v))
	decoder.DisallowUnknownFields()
	if decoder.Decode(&u) != nil || u.User != nil {
		return "", v.isNot("a whole URL; encoding/json leaves out the user and the password")
	}
	return u.String(), nil
}
