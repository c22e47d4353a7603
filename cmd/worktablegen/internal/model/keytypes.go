package model

import (
	"go/types"
	"slices"

	"github.com/worktable/worktable/persist/schema"
)

// What is a key, and what is nullable, is decided here from Go types and again in package schema from
// descriptions. The two must agree.

// A Part is one value in a key: the key itself, or a field of a struct of keys.
type Part struct {
	Type   *Type
	Marked bool // nil is a key, which takes a byte
}

// Is reports whether t is the type of that name in the package with that import path.
func (t *Type) Is(path, name string) bool {
	named, ok := types.Unalias(t.Go).(*types.Named)
	return ok && named.Obj().Name() == name && named.Obj().Pkg() != nil && named.Obj().Pkg().Path() == path
}

// IsBigInt reports whether t is big.Int.
func (t *Type) IsBigInt() bool { return t.Kind == schema.Text && t.Is("math/big", "Int") }

// IsPrefix reports whether t is netip.Prefix.
func (t *Type) IsPrefix() bool { return t.Kind == schema.Binary && t.Is("net/netip", "Prefix") }

// IsAddrPort reports whether t is netip.AddrPort.
func (t *Type) IsAddrPort() bool { return t.Kind == schema.Binary && t.Is("net/netip", "AddrPort") }

// IsIP reports whether t is net.IP.
func (t *Type) IsIP() bool { return t.Kind == schema.Bytes && t.Is("net", "IP") }

// isSimpleKey reports whether t is a key with no parts.
func (t *Type) isSimpleKey() bool {
	return t.keyWidth() > 0 || t.Kind == schema.String || t.Kind == schema.Bytes || t.Kind == schema.Addr ||
		t.IsBigInt() || t.IsPrefix() || t.IsAddrPort()
}

// keyWidth returns the bytes that a simple key takes, or 0 if they vary.
func (t *Type) keyWidth() int {
	switch {
	case t.Kind == schema.Time:
		return 12
	case t.IsByteArray():
		return t.Len
	}
	return t.Kind.Size()
}

// keyParts returns the parts of a key of type t, or else the type inside it that is no key.
func keyParts(t *Type, marked bool) (parts []Part, culprit *Type) {
	var enclosing []*Type
	var add func(t *Type, marked bool)
	add = func(t *Type, marked bool) {
		switch {
		case culprit != nil:
		case t.isSimpleKey():
			parts = append(parts, Part{t, marked})
		case t.Kind != schema.Struct || t.problem != "" || t.unreachable != nil || len(t.Fields) == 0 || slices.Contains(enclosing, t) || len(parts) > schema.MaxKey:
			culprit = t
		default:
			enclosing = append(enclosing, t)
			for _, f := range t.Fields {
				inner, nilable := pastNils(f.Type)
				add(inner, marked || nilable)
			}
			enclosing = enclosing[:len(enclosing)-1]
		}
	}
	add(t, marked)
	if culprit != nil {
		return nil, culprit
	}
	return parts, nil
}

func partsOf(keys []Key) (parts []Part) {
	for _, key := range keys {
		parts = append(parts, key.Parts...)
	}
	return parts
}

// widthOf returns the bytes that the keys take, or 0 if they vary, and the fewest that they take.
func widthOf(keys []Key) (width, least int) {
	parts := partsOf(keys)
	for _, part := range parts {
		least += part.Type.keyWidth()
		if part.Marked {
			least++
		}
	}
	if slices.ContainsFunc(parts, func(part Part) bool { return part.Type.keyWidth() == 0 }) {
		return 0, least
	}
	return least, least
}

func (k Key) hasString() bool {
	return slices.ContainsFunc(k.Parts, func(part Part) bool { return part.Type.Kind == schema.String })
}
