package emit

import (
	"slices"

	"github.com/dave/jennifer/jen"

	"github.com/worktable/worktable/cmd/worktablegen/internal/model"
	"github.com/worktable/worktable/persist/schema"
)

// This file converts between what a look-up takes and impl.Arg.

// argName returns the impl function that makes an Arg of a key without parts.
func argName(t *model.Type) string {
	switch {
	case t.Kind.Signed():
		return "Int"
	case t.Kind.Unsigned():
		return "Uint"
	case t.Kind == schema.Float32 || t.Kind == schema.Float64:
		return "Float"
	case t.Kind == schema.Array:
		return "Bytes"
	case t.IsPrefix():
		return "Prefix"
	case t.IsAddrPort():
		return "AddrPort"
	case t.IsBigInt():
		return "BigInt"
	}
	return model.Title(string(t.Kind))
}

func (p place) along(path []*model.Field) place {
	for _, f := range path {
		p = p.field(f.Var.Name())
	}
	return p
}

// A keyPart is the code for one part of a key.
type keyPart struct {
	nilIf []jen.Code // conditions, each safe to evaluate once those before it are false
	arg   jen.Code
}

func (g *generator) partsOf(t *model.Type, at place, nilIf []jen.Code) (parts []keyPart) {
	switch valid, value := t.Nullable(); {
	case valid != nil:
		parts = g.partsOf(value[len(value)-1].Type, at.along(value), append(slices.Clip(nilIf), jen.Op("!").Add(at.along(valid).value())))
		if t.Modifier != nil {
			parts[0].arg = g.impl("Modified").Call(parts[0].arg, at.along(t.Modifier).value())
		}
		return parts
	case t.Kind == schema.Pointer:
		return g.partsOf(t.Elem, g.target(t, at), append(slices.Clip(nilIf), at.value().Op("==").Add(g.predeclared("nil"))))
	case t.Kind == schema.Struct:
		for _, f := range t.Fields {
			parts = append(parts, g.partsOf(f.Type, at.field(f.Var.Name()), nilIf)...)
		}
		return parts
	}
	var value jen.Code = at.value()
	switch {
	case t.Kind == schema.Array:
		value = at.operand().Index(jen.Op(":"))
	case t.Kind == schema.Time || t.Kind == schema.Addr:
		value = g.plain(t, value)
	case t.IsBigInt():
		value = at.address()
	}
	return []keyPart{{nilIf, g.impl(argName(t)).Call(value)}}
}

// returnArg returns the body of a function that gives the part's Arg.
func (g *generator) returnArg(part keyPart) (body []jen.Code) {
	for _, condition := range part.nilIf {
		body = append(body, jen.If(condition).Block(jen.Return(g.impl("Nil").Call())))
	}
	return append(body, jen.Return(part.arg))
}

// args returns an Arg for each part of a key, which is in the variable value.
func (g *generator) args(key model.Key, value jen.Code) (args []jen.Code) {
	for _, part := range g.partsOf(key.Lookup, place{code: value}, nil) {
		if part.nilIf != nil {
			part.arg = jen.Func().Params().Add(g.impl("Arg")).Block(g.returnArg(part)...).Call()
		}
		args = append(args, part.arg)
	}
	return args
}

// arg returns one Arg for a whole key field, which is in the variable value.
func (g *generator) arg(key model.Key, value jen.Code) jen.Code {
	args := g.args(key, value)
	if len(args) == 1 {
		return args[0]
	}
	return g.impl("Struct").Call(args...)
}

// argFunc is arg as a function value.
func (g *generator) argFunc(key model.Key) *jen.Statement {
	switch t := key.Lookup; t.Kind {
	case schema.Struct, schema.Pointer, schema.Array, schema.Text:
	case schema.Time, schema.Addr, schema.Binary:
		if isStandard(t) {
			return g.impl(argName(t))
		}
	default:
		return g.impl(argName(t)).Types(g.goType(t.Go))
	}
	value := g.local("key")
	return jen.Func().Params(on(value).Add(g.goType(key.Lookup.Go))).Add(g.impl("Arg")).Block(jen.Return(g.arg(key, value)))
}

// valueFunc returns the inverse of argFunc, for a struct or pointer. The runtime knows that of any other type.
func (g *generator) valueFunc(key model.Key) *jen.Statement {
	arg, value := g.local("arg"), g.local("key")
	var body []jen.Code
	args := []jen.Code{arg}
	if n := len(key.Parts); n > 1 {
		parts := g.local("parts")
		body, args = append(body, on(parts).Op(":=").Add(arg).Dot("AppendParts").Call(g.predeclared("nil"), jen.Lit(n))), nil
		for i := range n {
			args = append(args, on(parts).Index(jen.Lit(i)))
		}
	}
	fill, _ := g.fillKey(key.Lookup, place{code: value}, args)
	return jen.Func().Params(on(arg).Add(g.impl("Arg"))).Params(on(value).Add(g.goType(key.Lookup.Go))).
		Block(append(append(body, fill...), jen.Return(value))...)
}

// fillKey returns statements that set a place, which holds the zero value, from the first of the args.
// It also says how many it used.
func (g *generator) fillKey(t *model.Type, at place, args []jen.Code) (out []jen.Code, used int) {
	var makePresent jen.Code
	switch valid, value := t.Nullable(); {
	case valid != nil:
		makePresent = at.along(valid).value().Op("=").Add(g.predeclared("true"))
		out, used = g.fillKey(value[len(value)-1].Type, at.along(value), args)
		if t.Modifier != nil {
			out = []jen.Code{jen.If(g.impl("SetModifier").Call(at.along(t.Modifier).address(), args[0])).Block(out...)}
		}
	case t.Kind == schema.Pointer:
		makePresent = at.value().Op("=").Add(g.predeclared("new")).Call(g.goType(t.Elem.Go))
		out, used = g.fillKey(t.Elem, g.target(t, at), args)
	case t.Kind == schema.Struct:
		for _, f := range t.Fields {
			statements, n := g.fillKey(f.Type, at.field(f.Var.Name()), args[used:])
			out, used = append(out, statements...), used+n
		}
		return out, used
	default:
		return []jen.Code{g.impl("SetValue").Call(at.address(), args[0])}, 1
	}
	anyPresent := jen.Op("!").Add(args[0]).Dot("Nil")
	for _, arg := range args[1:used] {
		anyPresent.Op("||").Op("!").Add(arg).Dot("Nil")
	}
	return []jen.Code{jen.If(anyPresent).Block(append([]jen.Code{makePresent}, out...)...)}, used
}
