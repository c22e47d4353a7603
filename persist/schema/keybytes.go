package schema

import (
	"encoding/binary"
	"math"
	"net/netip"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// Keys are bytes whose order is the natural order of their fields:
//
//	unsigned, bool  big-endian
//	signed          big-endian with the sign bit flipped
//	float           big-endian, with the sign bit flipped if positive and every bit if negative
//	time            seconds since year 1 as a signed key, then 4 bytes of nanoseconds
//	byte array      the bytes
//	string, bytes   0x00 written as 0x00 0xFF, then 0x00 0x00; just the bytes when last in a unique key
//	address         its length (0, 4 or 16), its bytes, and its zone as a string

// UnicodeVersion names the tables behind folded keys. Keys folded under another must be rebuilt.
const UnicodeVersion = unicode.Version

// unixToYear1 moves Unix seconds to the epoch that time.Time counts from, where none wrap around.
const unixToYear1 = 62135596800

// An Arg is the value of one key field.
type Arg struct {
	Word uint64 // a boolean, an integer, a float64's bits, a time's Unix seconds, or an address's upper half
	Low  uint64 // a time's nanoseconds, or an address's lower half
	Text string // a string, bytes, or an address's zone
	Size uint8  // an address's length in bytes
}

// TimeArg returns the key value of an instant.
func TimeArg(t time.Time) Arg { return Arg{Word: uint64(t.Unix()), Low: uint64(t.Nanosecond())} }

// AddrArg returns the key value of an address.
func AddrArg(a netip.Addr) Arg {
	b := a.As16()
	return Arg{
		Word: binary.BigEndian.Uint64(b[:]), Low: binary.BigEndian.Uint64(b[8:]),
		Text: a.Zone(), Size: uint8(a.BitLen() / 8),
	}
}

// read decodes the value that data starts with.
func (f *keyField) read(a *Arg, data string) {
	*a = Arg{}
	switch f.class {
	case unsignedKey, signedKey:
		a.Word = littleEndian(data, f.width)
	case floatKey:
		if a.Word = littleEndian(data, f.width); f.width == 4 {
			a.Word = math.Float64bits(float64(math.Float32frombits(uint32(a.Word))))
		}
	case timeKey:
		a.Word, a.Low = littleEndian(data, 8), littleEndian(data[8:], 4)
	case arrayKey:
		a.Text = data[:f.width]
	case textKey:
		a.Text, _ = f.text(data)
	case addrKey:
		content, _ := f.text(data)
		var b [16]byte
		size := min(len(content), len(b))
		copy(b[len(b)-size:], content)
		*a = Arg{binary.BigEndian.Uint64(b[:]), binary.BigEndian.Uint64(b[8:]), content[size:], uint8(size)}
	}
}

func (f *keyField) isZero(a *Arg) bool {
	switch f.class {
	case floatKey:
		return math.Float64frombits(a.Word) == 0
	case timeKey:
		return a.Word+unixToYear1 == 0 && a.Low == 0
	case arrayKey:
		return strings.TrimLeft(a.Text, "\x00") == ""
	default:
		return a.Word == 0 && a.Text == "" && a.Size == 0
	}
}

func (f *keyField) isNaN(a *Arg) bool {
	return f.class == floatKey && math.IsNaN(math.Float64frombits(a.Word))
}

// size is what a value counts towards MaxKey.
func (f *keyField) size(a *Arg) int { return max(f.width, len(a.Text)+int(a.Size)) }

// word returns an integer's key bytes, aligned to the left.
func (f *keyField) word(v uint64) uint64 {
	return v<<(uint(64-8*f.width)&63) ^ uint64(f.class&signedKey)<<63
}

func (f *keyField) append(key []byte, a *Arg) []byte {
	switch f.class {
	case unsignedKey, signedKey:
		return appendWord(key, f.word(a.Word), f.width)
	case floatKey:
		return appendWord(key, floatWord(math.Float64frombits(a.Word), f.width), f.width)
	case timeKey:
		key = appendWord(key, (a.Word+unixToYear1)^1<<63, 8)
		return appendWord(key, a.Low<<32, 4)
	case arrayKey:
		return append(key, a.Text...)
	case addrKey:
		key = append(key, a.Size)
		switch a.Size {
		case 4:
			key = appendWord(key, a.Low<<32, 4)
		case 16:
			key = appendWord(appendWord(key, a.Word, 8), a.Low, 8)
		}
	}
	if key = f.appendText(key, a.Text); !f.bare {
		key = append(key, 0, 0)
	}
	return key
}

func appendWord(key []byte, word uint64, width int) []byte {
	return binary.BigEndian.AppendUint64(key, word)[:len(key)+width]
}

func floatWord(v float64, width int) uint64 {
	word := math.Float64bits(v)
	if width == 4 {
		word = uint64(math.Float32bits(float32(v))) << 32
	}
	if v < 0 {
		return ^word
	}
	return word | 1<<63 // which also makes -0 the same as 0
}

// appendText appends text without its terminator, so that it is a prefix of any longer text's key.
func (f *keyField) appendText(key []byte, text string) []byte {
	for {
		part, rest, hasZero := text, "", false
		if !f.bare {
			part, rest, hasZero = strings.Cut(text, "\x00")
		}
		if f.fold {
			key = appendFolded(key, part)
		} else {
			key = append(key, part...)
		}
		if !hasZero {
			return key
		}
		key, text = append(key, 0, 0xff), rest
	}
}

// appendFolded gives two strings the same bytes when strings.EqualFold holds them equal, except that
// bytes that are not UTF-8 stay as they are, and so stay distinct.
func appendFolded(key []byte, text string) []byte {
	for i := 0; i < len(text); {
		if c := text[i]; c < utf8.RuneSelf {
			if 'A' <= c && c <= 'Z' {
				c += 'a' - 'A'
			}
			key = append(key, c)
			i++
			continue
		}
		r, size := utf8.DecodeRuneInString(text[i:])
		if size == 1 {
			key = append(key, text[i])
		} else {
			key = utf8.AppendRune(key, foldRune(r))
		}
		i += size
	}
	return key
}

// foldRune picks one rune for all that fold to each other: the lower case of the least upper-case one.
func foldRune(r rune) rune {
	if unicode.SimpleFold(r) == r {
		return r
	}
	pick := r
	for c := unicode.SimpleFold(r); c != r; c = unicode.SimpleFold(c) {
		if upper := unicode.IsUpper(c); upper && !unicode.IsUpper(pick) || upper == unicode.IsUpper(pick) && c < pick {
			pick = c
		}
	}
	return unicode.ToLower(pick)
}
