package impl

import (
	"math"
	"math/big"
	"net/netip"
	"time"

	"github.com/worktable/worktable/persist/keyplan"
	"github.com/worktable/worktable/wal/borrow"
)

// An Arg is the value of one key field. It may share memory with what it was made from, and is
// used up before the call that it was made for returns.
type Arg = keyplan.Arg

// Bool returns the Arg of a boolean.
func Bool[K ~bool](v K) Arg {
	if v {
		return Arg{Word: 1}
	}
	return Arg{}
}

// Int returns the Arg of a signed integer.
func Int[K ~int | ~int8 | ~int16 | ~int32 | ~int64](v K) Arg { return Arg{Word: uint64(v)} }

// Uint returns the Arg of an unsigned integer.
func Uint[K ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64 | ~uintptr](v K) Arg {
	return Arg{Word: uint64(v)}
}

// Float returns the Arg of a floating-point number.
func Float[K ~float32 | ~float64](v K) Arg { return Arg{Word: math.Float64bits(float64(v))} }

// String returns the Arg of a string.
func String[K ~string](v K) Arg { return Arg{Text: string(v)} }

// Bytes returns the Arg of a byte slice, or of a slice of a byte array.
func Bytes[K ~[]byte](v K) Arg { return Arg{Text: borrow.String(v)} }

// Time returns the Arg of an instant.
func Time(v time.Time) Arg { return keyplan.TimeArg(v) }

// Modified returns the Arg of a time that a modifier other than zero makes infinite.
func Modified[M ~int8](v Arg, modifier M) Arg {
	if modifier != 0 {
		return Time(keyplan.InfiniteTime(int8(modifier)))
	}
	return v
}

// SetModifier undoes Modified, and reports whether the time is finite.
func SetModifier[M ~int8](modifier *M, v Arg) (finite bool) {
	for _, sign := range []M{-1, 1} {
		if v == Modified(v, sign) {
			*modifier = sign
		}
	}
	return *modifier == 0
}

// Addr returns the Arg of an address.
func Addr(v netip.Addr) Arg { return keyplan.AddrArg(v) }

// AddrPort returns the Arg of an address and port.
func AddrPort(v netip.AddrPort) Arg { return keyplan.AddrPortArg(v) }

// Prefix returns the Arg of a network prefix.
func Prefix(v netip.Prefix) Arg { return keyplan.PrefixArg(v) }

// BigInt returns the Arg of a big integer, or of nil.
func BigInt(v *big.Int) Arg {
	if v == nil {
		return Nil()
	}
	return Arg{Text: v.String()}
}

// Nil returns the Arg of a nil pointer, or of a nullable struct that is not valid.
func Nil() Arg { return Arg{Nil: true} }

// Struct returns the Arg of a struct of keys, from those of its parts.
func Struct(parts ...Arg) Arg { return keyplan.StructArg(parts...) }
