package keyplan

import (
	"encoding/binary"
	"math"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Keys are bytes whose order is the natural order of their parts:
//
//	unsigned, bool  big-endian
//	signed          big-endian with the sign bit flipped
//	float           big-endian, with the sign bit flipped if positive and every bit if negative
//	time            seconds since year 1 as a signed key, then 4 bytes of nanoseconds
//	byte array      the bytes
//	string, bytes   0x00 written as 0x00 0xFF, then 0x00 0x00; just the bytes when last in a unique key
//	net.IP          as bytes, with an address of 4 in its form of 16
//	address         its length (0, 4 or 16), its bytes, and its zone as a string
//	address, port   the address, then the port
//	prefix          see appendPrefix
//	big.Int         see appendBig
//
// Where nil is a key, a value has 0x01 before it, and nil is 0x00 and as many more as a value of fixed
// width takes. A part that runs from high to low has every bit inverted. That reverses the order
// because no value's bytes start with another's.

// UnicodeVersion names the tables behind folded keys. Keys folded under another must be rebuilt.
const UnicodeVersion = unicode.Version

// unixToYear1 moves Unix seconds to the epoch that time.Time counts from, where none wrap around.
const unixToYear1 = 62135596800

const signBit = 1 << 63

// mappedIPv4 comes before an IPv4 address in its form of 16 bytes.
const mappedIPv4 = "\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\xff\xff"

// unusedBits is how many bits of a word a number of the part's width leaves free. The mask changes
// nothing, but lets the compiler shift without a range check.
func (f *keyPart) unusedBits() uint { return uint(64-8*f.width) & 63 }

// word returns an integer's key bytes, aligned to the left.
func (f *keyPart) word(v uint64) uint64 {
	word := v << f.unusedBits()
	if f.class == signedKey {
		word ^= signBit // which puts negative numbers below the others
	}
	return word
}

// append appends the key bytes of a value, which is nil only if the part is marked.
func (f *keyPart) append(key []byte, a *Arg) []byte {
	start := len(key)
	if a.Nil {
		key = append(key, make([]byte, 1+f.width)...)
	} else {
		key = f.appendValue(f.appendMark(key), a)
	}
	f.orient(key[start:])
	return key
}

// appendMark appends what says that a value is not nil.
func (f *keyPart) appendMark(key []byte) []byte {
	if f.marked {
		return append(key, 1)
	}
	return key
}

// orient turns the part's ascending bytes into those of its own direction, or back.
func (f *keyPart) orient(bytes []byte) {
	if f.desc {
		invert(bytes)
	}
}

func invert(bytes []byte) {
	for i := range bytes {
		bytes[i] = ^bytes[i]
	}
}

func (f *keyPart) appendValue(key []byte, a *Arg) []byte {
	switch f.class {
	case unsignedKey, signedKey:
		return appendWord(key, f.word(a.Word), f.width)
	case floatKey:
		return appendWord(key, floatWord(math.Float64frombits(a.Word), f.width), f.width)
	case timeKey:
		key = appendWord(key, (a.Word+unixToYear1)^signBit, 8)
		return appendWord(key, a.Low<<32, 4)
	case arrayKey:
		return append(key, a.Text...)
	case addrKey:
		return f.appendEnded(appendAddress(key, a), a.Text)
	case addrPortKey:
		return binary.BigEndian.AppendUint16(f.appendEnded(appendAddress(key, a), a.Text), a.Port)
	case prefixKey:
		return appendPrefix(key, a)
	case bigKey:
		return appendBig(key, a.Text)
	}
	if f.ip && len(a.Text) == 4 {
		key = f.appendText(key, mappedIPv4)
	}
	return f.appendEnded(key, a.Text)
}

func (f *keyPart) appendEnded(key []byte, text string) []byte {
	key = f.appendText(key, text)
	if !f.unescaped {
		key = append(key, 0, 0)
	}
	return key
}

// appendAddress appends an address's length and bytes.
func appendAddress(key []byte, a *Arg) []byte {
	key = append(key, a.Size)
	switch a.Size {
	case 4:
		return appendWord(key, a.Low<<32, 4)
	case 16:
		return appendWord(appendWord(key, a.Word, 8), a.Low, 8)
	}
	return key
}

// appendBig appends 0x01, the number of digits in 2 bytes, and the digits, two to a byte. A negative
// number has 0x00 instead, and the rest inverted. Rows hold the digits, so no arithmetic is needed.
func appendBig(key []byte, decimal string) []byte {
	digits, negative := strings.CutPrefix(decimal, "-")
	digits = digits[:min(len(digits), math.MaxUint16)] // a bound that long is beyond every key anyway
	start := len(key)
	key = binary.BigEndian.AppendUint16(append(key, 1), uint16(len(digits)))
	for i := 0; i < len(digits); i += 2 {
		pair := digits[i] << 4 // the low half of an ASCII digit is its value
		if i+1 < len(digits) {
			pair |= digits[i+1] & 0x0f
		}
		key = append(key, pair)
	}
	if negative {
		key[start] = 0
		invert(key[start+1:])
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
	return word | signBit // which also makes -0 the same as 0
}

// appendText appends text without its terminator, so that it is a prefix of any longer text's key.
func (f *keyPart) appendText(key []byte, text string) []byte {
	for {
		part, rest, hasZero := text, "", false
		if !f.unescaped {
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
