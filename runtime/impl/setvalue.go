package impl

import (
	"fmt"
	"math"
	"math/big"
	"net/netip"
	"reflect"
	"time"
)

// SetValue is the inverse of the functions that make an Arg: it stores a key without parts in a pointer to
// its Go type. Reflection serves here, once for each value that Counts yields, so that no table has to
// compile a conversion for each of its fields.
func SetValue(pointer any, a Arg) {
	switch p := pointer.(type) {
	case *netip.AddrPort:
		*p = a.AddrPort()
	case *netip.Prefix:
		*p = a.Prefix()
	case *big.Int:
		*p = big.Int{} // the last value's digits now belong to whoever was given it
		p.SetString(a.Text, 10)
	default:
		setByKind(pointer, a)
	}
}

func setByKind(pointer any, a Arg) {
	switch v := reflect.ValueOf(pointer).Elem(); {
	case v.Kind() == reflect.Bool:
		v.SetBool(a.Word != 0)
	case v.CanInt():
		v.SetInt(int64(a.Word))
	case v.CanUint():
		v.SetUint(a.Word)
	case v.CanFloat():
		v.SetFloat(math.Float64frombits(a.Word))
	case v.Kind() == reflect.String:
		v.SetString(a.Text)
	case v.Kind() == reflect.Slice:
		v.SetBytes([]byte(a.Text))
	case v.Kind() == reflect.Array:
		copy(v.Bytes(), a.Text)
	case v.Type().ConvertibleTo(reflect.TypeFor[time.Time]()):
		v.Set(reflect.ValueOf(a.Time()).Convert(v.Type()))
	case v.Type().ConvertibleTo(reflect.TypeFor[netip.Addr]()):
		v.Set(reflect.ValueOf(a.Addr()).Convert(v.Type()))
	default:
		panic(fmt.Sprintf("worktable: the generated code cannot make a %v from a key; run go generate", v.Type()))
	}
}
