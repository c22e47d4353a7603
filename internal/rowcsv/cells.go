// Package rowcsv reads and writes rows as CSV and TSV. It translates between cells and the JSON of package
// rowjson, and so needs only a table's description.
package rowcsv

import (
	"encoding/base64"
	"encoding/json"
	"strings"

	"github.com/worktable/worktable/internal/rowjson"
	"github.com/worktable/worktable/persist/schema"
)

// A class says how a column's cells are written.
type class uint8

const (
	textClass class = iota // the text of a JSON string
	boolClass
	integerClass
	floatClass
	decimalClass // a number of any length, which JSON has as a string
	timeClass
	nestedClass  // JSON
	dynamicClass // JSON, or else a text
	rawClass     // a json.RawMessage, or else its base64
)

// A cellType is what a column's cells need to know of its type.
type cellType struct {
	class    class
	optional bool   // nil is a value, and differs from an empty text
	indirect bool   // it is a pointer
	nullable string // the field that has the value, if the type is a struct such as sql.NullString
	named    bool   // the type may have a text of its own, as slog.Level does
	fixed    bool   // no value of it is an empty text

	scalar *schema.Type // what is left without pointers and nullable structs; nil if the type is unknown
}

func cellTypeOf(table *schema.Table, typ *schema.Type) (c cellType) {
	for range schema.MaxDepth { // a pointer can lead to itself
		typ = table.Resolve(typ)
		if inner := rowjson.NullableValue(table, typ); inner != nil && c.nullable == "" && isScalar(table.Resolve(inner.Type)) {
			c.nullable, typ = inner.Name, inner.Type
		} else if typ.Kind == schema.Pointer {
			c.indirect, typ = true, typ.Elem
		} else {
			break
		}
		c.optional = true
	}
	c.optional, c.named = c.optional || typ.Kind.Nilable(), typ.Go != nil && typ.Go.Name != ""
	c.scalar, c.fixed = typ, typ.Kind == schema.Array || rowjson.IsNumeric(typ)
	switch kind := typ.Kind; {
	case rowjson.IsRawMessage(typ):
		c.class = rawClass
	case kind == schema.Any || kind == schema.JSON:
		c.class = dynamicClass
	case !isScalar(typ):
		c.class = nestedClass
	case kind == schema.Bool:
		c.class = boolClass
	case kind == schema.Time:
		c.class = timeClass
	case kind.Signed() || kind.Unsigned() || typ.Name == "big.Int":
		c.class = integerClass
	case kind.Size() > 0:
		c.class = floatClass
	case typ.Name == "decimal.Decimal":
		c.class = decimalClass
	}
	return c
}

func isScalar(typ *schema.Type) bool {
	switch typ.Kind {
	case schema.Struct, schema.Slice, schema.Map, schema.Pointer, schema.Any, schema.JSON:
		return false
	}
	return !rowjson.IsRawMessage(typ) && (typ.Kind != schema.Array || typ.Elem.Kind == schema.Uint8)
}

func (c cellType) isNumber() bool {
	return c.class == integerClass || c.class == floatClass || c.class == decimalClass
}

// asBase64 returns the bytes of a cell that package rowjson would take for base64. A sheet spells those as SQL
// does, since such a cell may also be a blob as sqlite3 prints it.
func (c cellType) asBase64(cell string) (data []byte, ok bool) {
	if c.scalar == nil || c.class != textClass {
		return nil, false
	}
	return rowjson.AsBase64(c.scalar, cell)
}

// isJSON reports whether a cell of a scalar column is one of the objects that an export writes where plain text will not do.
func (c cellType) isJSON(cell string) bool {
	switch {
	case !strings.HasPrefix(cell, `{"`):
		return false
	case c.class == textClass || c.class == rawClass:
		marked := strings.HasPrefix(cell, `{"base64":`) || c.optional && strings.HasPrefix(cell, `{"&":`)
		if !marked && (c.nullable == "" || !strings.Contains(cell, `"Valid":`)) {
			return false
		}
	}
	return json.Valid([]byte(cell))
}

// escaped returns a cell for a text that would be read as something else.
func escaped(text string) string {
	return `{"base64":"` + base64.StdEncoding.EncodeToString([]byte(text)) + `"}`
}

// looksLikeFormula reports whether a spreadsheet could run a text, or would if it had no apostrophes in front.
// An export puts one more before such a text, which keeps it text, and an import takes that one off.
func looksLikeFormula(text string) bool {
	text = strings.TrimLeft(text, "' \n")
	for _, first := range text {
		return strings.ContainsRune("=+-@\t\r＝＋－＠", first)
	}
	return false
}

func unguarded(cell string) string {
	if rest, ok := strings.CutPrefix(cell, "'"); ok && looksLikeFormula(rest) {
		return rest
	}
	return cell
}

func isBlank(cell string) bool { return strings.TrimSpace(cell) == "" }
