package rowjson

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"regexp"
	"strings"
	"unicode"
)

// A value is the text of one valid JSON value, without space around it. Walking the text keeps every
// digit of a number, the order of members and repeated ones, which decoding into Go values would lose.
type value []byte

const space = " \t\r\n"

func (v value) isNull() bool   { return v[0] == 'n' }
func (v value) isString() bool { return v[0] == '"' }
func (v value) isArray() bool  { return v[0] == '[' }
func (v value) isObject() bool { return v[0] == '{' }
func (v value) isNumber() bool { return v[0] == '-' || '0' <= v[0] && v[0] <= '9' }

// shown returns the start of a value, on one line, for an error.
func (v value) shown() string {
	const most = 60
	text := strings.Join(strings.Fields(strings.ToValidUTF8(string(v[:min(len(v), most)]), "")), " ")
	if len(v) > most {
		text += "..."
	}
	return text
}

// isNot returns the error for a value of the wrong sort.
func (v value) isNot(wanted string) error { return fmt.Errorf("%s is not %s", v.shown(), wanted) }

// Members yields the names and values of a valid JSON object without space around it.
func Members(object []byte) iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		for quoted, member := range value(object).members() {
			name, _ := quoted.text() // half of a character leaves it empty
			if !yield(name, member) {
				return
			}
		}
	}
}

// items yields the elements of an array, or the names and values of an object in turn.
func (v value) items() iter.Seq[value] {
	return func(yield func(value) bool) {
		for rest := []byte(v[1 : len(v)-1]); ; {
			rest = bytes.TrimLeft(rest, space+",:")
			if len(rest) == 0 {
				return
			}
			n := valueLength(rest)
			if !yield(rest[:n]) {
				return
			}
			rest = rest[n:]
		}
	}
}

// exactly returns the items of a value that opens with a bracket and has n of them, and otherwise nil.
func (v value) exactly(bracket byte, n int) (items []value) {
	if v[0] != bracket {
		return nil
	}
	for item := range v.items() {
		items = append(items, item)
		if len(items) > n {
			break
		}
	}
	if len(items) != n {
		return nil
	}
	return items
}

// members yields the names and values of an object.
func (v value) members() iter.Seq2[value, value] {
	return func(yield func(name, member value) bool) {
		var name value
		for item := range v.items() {
			if name == nil {
				name = item
				continue
			}
			if !yield(name, item) {
				return
			}
			name = nil
		}
	}
}

// valueLength returns the length of the value that text starts with.
func valueLength(text []byte) int {
	if first := text[0]; first != '"' && first != '[' && first != '{' {
		if n := bytes.IndexAny(text, space+","); n >= 0 {
			return n
		}
		return len(text)
	}
	for i, depth := 0, 0; ; i++ {
		switch text[i] {
		case '"':
			for i++; text[i] != '"'; i++ {
				if text[i] == '\\' {
					i++
				}
			}
		case '[', '{':
			depth++
		case ']', '}':
			depth--
		}
		if depth == 0 {
			return i + 1
		}
	}
}

// unquoted returns the object or array that a string holds, or else the string.
func (v value) unquoted() value {
	text, _ := v.text()
	if inner := value(strings.Trim(text, space)); json.Valid(inner) && (inner.isObject() || inner.isArray()) {
		return inner
	}
	return v
}

// escapes matches each escape of a string. Its group is half of a surrogate pair that stands alone.
var escapes = regexp.MustCompile(`(?i)\\(?:ud[89ab]..\\ud[c-f]..|(ud[89a-f]..)|.)`)

// text returns what a string holds.
func (v value) text() (text string, err error) {
	if !v.isString() {
		return "", v.isNot("a string")
	}
	if bytes.IndexByte(v, '\\') < 0 {
		return string(v[1 : len(v)-1]), nil
	}
	if err := json.Unmarshal(v, &text); err != nil {
		return "", err
	}
	// encoding/json puts this character in place of what it cannot decode.
	if strings.ContainsRune(text, unicode.ReplacementChar) {
		for _, escape := range escapes.FindAllSubmatch(v, -1) {
			if escape[1] != nil {
				return "", errors.New(`\` + string(escape[1]) + " is half of a character")
			}
		}
	}
	return text, nil
}
