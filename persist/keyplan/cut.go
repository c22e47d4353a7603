package keyplan

import (
	"math"
	"strings"
)

// The functions here read values back from key bytes, which may be damaged: ok is false if they end
// too soon. A value's text may share the key's memory.

// cutParts appends the value of each part, and returns what follows them.
func cutParts(args []Arg, parts []keyPart, key string) (_ []Arg, rest string, ok bool) {
	for i := range parts {
		var a Arg
		a, key, ok = parts[i].cut(key)
		if !ok {
			return args, "", false
		}
		args = append(args, a)
	}
	return args, key, true
}

// cut is the inverse of append.
func (f *keyPart) cut(key string) (a Arg, rest string, ok bool) {
	if !f.desc {
		return f.cutAscending(key)
	}
	a, rest, ok = f.cutAscending(inverted(key))
	return a, key[len(key)-len(rest):], ok
}

func inverted(key string) string {
	bytes := []byte(key)
	invert(bytes)
	return string(bytes)
}

func (f *keyPart) cutAscending(key string) (a Arg, rest string, ok bool) {
	if f.marked {
		if len(key) <= f.width {
			return a, "", false
		}
		if key[0] == 0 {
			return Arg{Nil: true}, key[1+f.width:], true
		}
		key = key[1:]
	}
	switch {
	case len(key) < f.width:
		return a, "", false
	case f.width > 0:
		return f.fixedValue(key), key[f.width:], true
	case f.class == prefixKey:
		return cutPrefix(key)
	case f.class == bigKey:
		return cutBig(key)
	case f.class != textKey:
		a, key, ok = cutAddress(key)
		if !ok {
			return a, "", false
		}
	}
	a.Text, rest, ok = f.cutText(key)
	if f.class != addrPortKey {
		return a, rest, ok
	}
	if len(rest) < 2 {
		return a, "", false
	}
	a.Port = uint16(bigEndian(rest, 2))
	return a, rest[2:], true
}

func (f *keyPart) fixedValue(key string) Arg {
	switch f.class {
	case arrayKey:
		return Arg{Text: key[:f.width]}
	case timeKey:
		return Arg{Word: (bigEndian(key, 8) ^ signBit) - unixToYear1, Low: bigEndian(key[8:], 4)}
	case unsignedKey:
		return Arg{Word: bigEndian(key, f.width)}
	}
	word := bigEndian(key, f.width) << f.unusedBits()
	switch {
	case f.class == signedKey:
		return Arg{Word: uint64(int64(word^signBit) >> f.unusedBits())}
	case word&signBit == 0:
		word = ^word
	default:
		word ^= signBit
	}
	if f.width == 4 {
		word = math.Float64bits(float64(math.Float32frombits(uint32(word >> 32))))
	}
	return Arg{Word: word}
}

func (f *keyPart) cutText(key string) (text, rest string, ok bool) {
	if f.unescaped {
		return key, "", true
	}
	if end := strings.IndexByte(key, 0); end >= 0 && strings.HasPrefix(key[end+1:], "\x00") { // nothing is escaped
		return key[:end], key[end+2:], true
	}
	text, rest, ok = strings.Cut(key, "\x00\x00")
	return strings.ReplaceAll(text, "\x00\xff", "\x00"), rest, ok
}

func cutAddress(key string) (a Arg, rest string, ok bool) {
	if key == "" || len(key) <= int(key[0]) {
		return a, "", false
	}
	end := 1 + int(key[0])
	return addressArg(key[1:end]), key[end:], true
}

func cutBig(key string) (a Arg, rest string, ok bool) {
	const header = 3
	if len(key) < header {
		return a, "", false
	}
	var decimal []byte
	ascending := key
	if key[0] == 0 {
		ascending, decimal = inverted(key), []byte{'-'}
	}
	digits := int(bigEndian(ascending[1:], 2))
	end := header + (digits+1)/2
	if len(key) < end {
		return a, "", false
	}
	for i := range digits {
		pair := ascending[header+i/2]
		if i%2 == 0 {
			pair >>= 4
		}
		decimal = append(decimal, '0'+pair&0x0f)
	}
	return Arg{Text: string(decimal)}, key[end:], true
}
