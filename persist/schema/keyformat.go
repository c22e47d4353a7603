package schema

import (
	"encoding/binary"
	"encoding/hex"
	"math"
	"net/netip"
	"strconv"
	"strings"
	"time"
)

// shownText is how much of a long key goes into a message.
const shownText = 100

// Format returns the key in a tree entry as people write it. The entry may be damaged.
func (x *IndexPlan) Format(entry string) string {
	parts := make([]string, len(x.fields))
	for i := range x.fields {
		parts[i], entry = x.fields[i].format(entry)
	}
	if len(parts) == 1 {
		return parts[0]
	}
	return "(" + strings.Join(parts, ", ") + ")"
}

func (f *keyField) format(key string) (shown, rest string) {
	if len(key) < f.width {
		return "?", ""
	}
	var padded [12]byte
	copy(padded[:], key[:f.width])
	word, unused := binary.BigEndian.Uint64(padded[:]), uint(64-8*f.width)&63
	rest = key[f.width:]
	switch f.class {
	case unsignedKey:
		if f.kind == Bool {
			return strconv.FormatBool(word != 0), rest
		}
		return strconv.FormatUint(word>>unused, 10), rest
	case signedKey:
		return strconv.FormatInt(int64(word^1<<63)>>unused, 10), rest
	case floatKey:
		if word ^= 1 << 63; word>>63 == 1 {
			word = ^word | 1<<63
		}
		v := math.Float64frombits(word)
		if f.width == 4 {
			v = float64(math.Float32frombits(uint32(word >> 32)))
		}
		return strconv.FormatFloat(v, 'g', -1, 8*f.width), rest
	case timeKey:
		t := time.Unix(int64(word^1<<63)-unixToYear1, int64(binary.BigEndian.Uint32(padded[8:])))
		return t.UTC().Format(time.RFC3339Nano), rest
	case arrayKey:
		return "0x" + hex.EncodeToString([]byte(key[:min(f.width, shownText)])), rest
	case addrKey:
		if key == "" || len(key) <= int(key[0]) {
			return "?", ""
		}
		end := 1 + int(key[0])
		addr, _ := netip.AddrFromSlice([]byte(key[1:end]))
		zone, rest := f.unescape(key[end:])
		return addr.WithZone(zone).String(), rest
	}
	text, rest := f.unescape(key)
	if len(text) > shownText {
		return strconv.Quote(text[:shownText]) + "...", rest
	}
	return strconv.Quote(text), rest
}

func (f *keyField) unescape(key string) (text, rest string) {
	if f.bare {
		return key, ""
	}
	text, rest, _ = strings.Cut(key, "\x00\x00")
	return strings.ReplaceAll(text, "\x00\xff", "\x00"), rest
}
