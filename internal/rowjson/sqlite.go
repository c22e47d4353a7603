package rowjson

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"

	"github.com/worktable/worktable/persist/schema"
)

// SQL has no nested values, and sqlite3 prints a blob as if it were text. So some strings mean one thing in its
// output and another elsewhere. A blob is never read from such a string, since sqlite3 may cut it at a zero byte.

const blobAdvice = "select a blob of SQLite as nullif(quote(COLUMN), 'NULL')"

// ErrRawBlob is the error for bytes that are given as they are.
var ErrRawBlob = errors.New("bytes must be in base64 or as X'C0FFEE'; " + blobAdvice)

// Base64OrBlob returns the error for a text that may be either, and is base64 if it comes from a source.
func Base64OrBlob(text string, from Source) error {
	return fmt.Errorf("%.60q %w: with -from %s it is base64, but sqlite3 prints a blob so too; %s", text, ErrTwoReadings, from, blobAdvice)
}

// IsBlob reports whether the values of a type are bytes of any length, which an export has in base64.
func IsBlob(typ *schema.Type) bool {
	return typ.Kind == schema.Bytes && !IsRawMessage(typ) || typ.Kind == schema.Binary || typ.Kind == schema.Proto || typ.Kind == schema.Codec
}

// AsBase64 returns the bytes of a text, if a reader takes it for the base64 of a value of the type.
func AsBase64(typ *schema.Type, text string) (data []byte, ok bool) {
	if !IsBlob(typ) {
		return nil, false
	}
	if f := formOf(typ); f != nil {
		return f.base64(text)
	}
	data, err := base64.StdEncoding.DecodeString(text)
	return data, err == nil
}

// A layout says whether an object stands in its input as those of sqlite3 -json do: in an array, with a line to itself.
type layout uint8

const (
	otherLayout layout = iota
	sqliteLayout
	soleLayout // it is alone in its array, which encoding/json writes in the same way
)

// layoutOf judges the object that has just been read, which began on a line.
func (s *Stream) layoutOf(line int64) layout {
	if !s.inArray || line != s.line || line == s.lastLine {
		return otherLayout
	}
	switch next, _ := s.in.Peek(2); { // the next read repeats an error
	case bytes.HasPrefix(next, []byte("]")) && s.lastLine == 0:
		return soleLayout
	case bytes.HasPrefix(next, []byte("]")), string(next) == ",\n", string(next) == ",\r":
		return sqliteLayout
	}
	return otherLayout
}

// fromSQLite returns a member of a row that sqlite3 may have printed, as other sources give it.
func (r *Reader) fromSQLite(typ *schema.Type, row, member value) (value, error) {
	for range schema.MaxDepth { // a pointer can lead to itself
		typ = r.plan.Table.Resolve(typ)
		if inner := NullableValue(r.plan.Table, typ); inner != nil {
			typ = inner.Type
		} else if typ.Kind == schema.Pointer {
			typ = typ.Elem
		} else {
			break
		}
	}
	holdsJSON := typ.Kind == schema.JSON || IsRawMessage(typ)
	if !holdsJSON && !IsBlob(typ) || !member.isString() || !hasOnlySQLValues(row) {
		return member, nil
	}
	text, _ := member.text() // the member is refused later
	switch _, isBase64 := AsBase64(typ, text); {
	case isBase64 && text != "":
		return nil, Base64OrBlob(text, FromGo)
	case !holdsJSON || member.unquoted().isString():
		return member, nil
	case r.layout == soleLayout && r.From == "":
		return nil, twoSources(member.shown(), "the JSON in that text", "a JSON string")
	}
	return member.unquoted(), nil
}

func hasOnlySQLValues(row value) bool {
	for _, member := range row.members() {
		if !member.isString() && !member.isNumber() && !member.isNull() {
			return false
		}
	}
	return true
}
