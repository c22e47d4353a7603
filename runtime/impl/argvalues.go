package impl

import (
	"math"
	"math/big"
	"net/netip"
	"time"
)

// Each function here is the inverse of the one that makes an Arg. It takes an Arg that was read from
// an index, whose text is immutable.

// BoolOf is the inverse of Bool.
func BoolOf[K ~bool](a Arg) K { return a.Word != 0 }

// IntOf is the inverse of Int.
func IntOf[K ~int | ~int8 | ~int16 | ~int32 | ~int64](a Arg) K { return K(a.Word) }

// UintOf is the inverse of Uint.
func UintOf[K ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64 | ~uintptr](a Arg) K { return K(a.Word) }

// FloatOf is the inverse of Float.
func FloatOf[K ~float32 | ~float64](a Arg) K { return K(math.Float64frombits(a.Word)) }

// StringOf is the inverse of String.
func StringOf[K ~string](a Arg) K { return K(a.Text) }

// BytesOf is the inverse of Bytes. A byte array is a conversion of its result.
func BytesOf[K ~[]byte](a Arg) K { return K(a.Text) }

// TimeOf is the inverse of Time. A key has no zone, so it gives UTC.
func TimeOf(a Arg) time.Time { return a.Time() }

// AddrOf is the inverse of Addr.
func AddrOf(a Arg) netip.Addr { return a.Addr() }

// AddrPortOf is the inverse of AddrPort.
func AddrPortOf(a Arg) netip.AddrPort { return a.AddrPort() }

// PrefixOf is the inverse of Prefix.
func PrefixOf(a Arg) netip.Prefix { return a.Prefix() }

// BigIntOf is the inverse of BigInt.
func BigIntOf(a Arg) *big.Int {
	v, _ := new(big.Int).SetString(a.Text, 10) // nil has no text, which gives nil
	return v
}
