package keyplan

import (
	"encoding/binary"
	"math"
	"net/netip"
	"strings"
	"time"

	"github.com/worktable/worktable/persist/rowcodec"
)

// An Arg is the value of one key field.
type Arg struct {
	Word uint64 // a boolean, an integer, a float64's bits, a time's Unix seconds, or an address's upper half
	Low  uint64 // a time's nanoseconds, or an address's lower half
	Text string // a string, bytes, an address's zone, a big.Int in decimal, or the packed parts of a struct
	Size uint8  // an address's length in bytes
	Bits uint8  // a prefix's length; more than its address has if it is not valid
	Port uint16
	Nil  bool
}

// TimeArg returns the key value of an instant.
func TimeArg(t time.Time) Arg { return Arg{Word: uint64(t.Unix()), Low: uint64(t.Nanosecond())} }

// Time is the inverse of TimeArg. It gives UTC.
func (a Arg) Time() time.Time { return time.Unix(int64(a.Word), int64(a.Low)).UTC() }

// AddrArg returns the key value of an address.
func AddrArg(a netip.Addr) Arg {
	b := a.As16()
	return Arg{
		Word: binary.BigEndian.Uint64(b[:]), Low: binary.BigEndian.Uint64(b[8:]),
		Text: a.Zone(), Size: uint8(a.BitLen() / 8),
	}
}

// Addr is the inverse of AddrArg.
func (a Arg) Addr() netip.Addr {
	var b [16]byte
	binary.BigEndian.PutUint64(b[:], a.Word)
	binary.BigEndian.PutUint64(b[8:], a.Low)
	addr, _ := netip.AddrFromSlice(b[len(b)-int(a.Size):]) // the zero Addr has size 0
	return addr.WithZone(a.Text)
}

// AddrPortArg returns the key value of an address and port.
func AddrPortArg(p netip.AddrPort) Arg {
	a := AddrArg(p.Addr())
	a.Port = p.Port()
	return a
}

// AddrPort is the inverse of AddrPortArg.
func (a Arg) AddrPort() netip.AddrPort { return netip.AddrPortFrom(a.Addr(), a.Port) }

// PrefixArg returns the key value of a prefix.
func PrefixArg(p netip.Prefix) Arg {
	a := AddrArg(p.Addr())
	a.Bits = uint8(p.Bits())
	return a
}

// Prefix is the inverse of PrefixArg.
func (a Arg) Prefix() netip.Prefix { return netip.PrefixFrom(a.Addr(), int(a.Bits)) }

// packedArg is the size of a part in a struct's Arg, before its text: the fields of Arg in order,
// with the length of Text last.
const packedArg = 8 + 8 + 1 + 1 + 2 + 1 + 8

// StructArg returns the key value of a struct from those of its parts, nested structs flattened.
// A struct with one part is that part.
func StructArg(parts ...Arg) Arg {
	if len(parts) == 1 {
		return parts[0]
	}
	var buf [128]byte
	packed := buf[:0]
	for _, a := range parts {
		packed = binary.LittleEndian.AppendUint64(packed, a.Word)
		packed = binary.LittleEndian.AppendUint64(packed, a.Low)
		packed = binary.LittleEndian.AppendUint16(append(packed, a.Size, a.Bits), a.Port)
		packed = append(packed, 0)
		if a.Nil {
			packed[len(packed)-1] = 1
		}
		packed = append(binary.LittleEndian.AppendUint64(packed, uint64(len(a.Text))), a.Text...)
	}
	return Arg{Text: string(packed)}
}

// AppendParts is the inverse of StructArg, for a struct of n parts. Every part of a nil struct is nil.
func (a Arg) AppendParts(parts []Arg, n int) []Arg {
	part, packed := a, a.Text
	for range n {
		if n > 1 && !a.Nil {
			part, packed = cutPart(packed)
		}
		parts = append(parts, part)
	}
	return parts
}

// cutPart returns the first of the parts that StructArg has packed, and the others.
func cutPart(packed string) (part Arg, rest string) {
	size := packedArg + int(rowcodec.LittleEndian(packed[21:], 8))
	return Arg{
		Word: rowcodec.LittleEndian(packed, 8), Low: rowcodec.LittleEndian(packed[8:], 8), Size: packed[16], Bits: packed[17],
		Port: uint16(rowcodec.LittleEndian(packed[18:], 2)), Nil: packed[20] == 1, Text: packed[packedArg:size],
	}, packed[size:]
}

// read decodes the value that data starts with. Empty data is nil.
func (f *keyPart) read(a *Arg, data string) {
	*a = (Arg{Nil: data == ""})
	if a.Nil {
		return
	}
	switch f.class {
	case unsignedKey, signedKey:
		a.Word = rowcodec.LittleEndian(data, f.width)
	case floatKey:
		a.Word = rowcodec.LittleEndian(data, f.width)
		if f.width == 4 {
			a.Word = math.Float64bits(float64(math.Float32frombits(uint32(a.Word))))
		}
	case timeKey:
		a.Word, a.Low = rowcodec.LittleEndian(data, 8), rowcodec.LittleEndian(data[8:], 4)
	case arrayKey:
		a.Text = data[:f.width]
	case textKey, bigKey:
		a.Text, _ = f.text(data)
	default:
		content, _ := f.text(data)
		f.readAddress(a, content)
	}
}

// readAddress decodes what the MarshalBinary methods of netip write: the address, then any port or length.
func (f *keyPart) readAddress(a *Arg, content string) {
	switch n := len(content); {
	case f.class == addrPortKey && n >= 2:
		*a = addressArg(content[:n-2])
		a.Port = uint16(rowcodec.LittleEndian(content[n-2:], 2))
	case f.class == prefixKey && n >= 1:
		*a = addressArg(content[:n-1])
		a.Bits = content[n-1]
	default:
		*a = addressArg(content)
	}
}

// addressArg takes 4 bytes, or 16 and a zone. Anything else is the zero address.
func addressArg(content string) Arg {
	switch {
	case len(content) == 4:
		return Arg{Low: bigEndian(content, 4), Size: 4}
	case len(content) >= 16:
		return Arg{Word: bigEndian(content, 8), Low: bigEndian(content[8:], 8), Text: content[16:], Size: 16}
	}
	return Arg{}
}

func bigEndian(s string, size int) (v uint64) {
	for i := range size {
		v = v<<8 | uint64(s[i])
	}
	return v
}

// isZero counts nil as zero.
func (f *keyPart) isZero(a *Arg) bool {
	switch {
	case a.Nil:
		return true
	case f.class == floatKey:
		return math.Float64frombits(a.Word) == 0
	case f.class == timeKey:
		return a.Word+unixToYear1 == 0 && a.Low == 0
	case f.class == arrayKey:
		return strings.TrimLeft(a.Text, "\x00") == ""
	case f.class == bigKey:
		return a.Text == "0"
	default:
		return a.Word == 0 && a.Text == "" && a.Size == 0 && a.Port == 0
	}
}

// unordered names the value if it has no place among the part's keys.
func (f *keyPart) unordered(a *Arg) string {
	switch {
	case a.Nil && !f.marked:
		return "nil"
	case f.class == floatKey && math.IsNaN(math.Float64frombits(a.Word)):
		return "NaN"
	}
	return ""
}

// size is what a value counts towards MaxKey.
func (f *keyPart) size(a *Arg) int {
	if f.class == bigKey {
		return len(a.Text) / 2
	}
	return max(f.width, len(a.Text)+int(a.Size))
}
