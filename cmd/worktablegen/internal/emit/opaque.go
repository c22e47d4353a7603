package emit

import (
	"go/types"

	"github.com/dave/jennifer/jen"

	"github.com/worktable/worktable/cmd/worktablegen/internal/model"
	"github.com/worktable/worktable/persist/schema"
)

// This file calls the code that makes the bytes of opaque types: marshalers, protobuf and codecs.

func (g *generator) proto(name string) *jen.Statement {
	return g.qualified("google.golang.org/protobuf/proto", "proto", name)
}

// protoMethod returns a method of protobuf's options. A message may lack required fields, as it may in memory.
func (g *generator) protoMethod(options, method string, set ...string) *jen.Statement {
	return g.proto(options).ValuesFunc(func(list *jen.Group) {
		for _, name := range append(set, "AllowPartial") {
			list.Add(keyed(name, g.predeclared("true")))
		}
	}).Dot(method)
}

func (g *generator) codecMethod(t *model.Type, method string) *jen.Statement {
	codec := jen.Id(t.Codec.Name())
	if pkg := t.Codec.Pkg(); pkg != g.pkg.Types {
		codec = g.qualified(pkg.Path(), pkg.Name(), t.Codec.Name())
	}
	if _, isType := t.Codec.(*types.TypeName); isType {
		codec = g.predeclared("new").Call(codec)
	}
	return codec.Dot(method)
}

func (g *generator) writeOpaque(t *model.Type, at place) jen.Code {
	e := g.local("e")
	switch {
	case t.Gogo:
		return e.Dot("Gogo").Call(at.address())
	case t.Kind == schema.Proto:
		return g.impl("WriteMessage").Types(g.proto("Message")).Call(e, at.address(),
			g.protoMethod("MarshalOptions", "MarshalAppend", "Deterministic"), g.protoMethod("UnmarshalOptions", "Unmarshal"))
	case t.Kind == schema.Codec:
		return g.impl("WriteCodec").Call(e, at.address(), g.codecMethod(t, "Append"), g.codecMethod(t, "Decode"))
	case t.Generic:
		return e.Dot("JSON").Call(at.address())
	case t.Kind == schema.JSON:
		return e.Dot("OwnJSON").Call(at.address())
	}
	return e.Dot(model.Title(string(t.Kind))).Call(at.address(), jen.Lit(g.pkg.Module()))
}

// readOpaque calls unmarshalers directly, which keeps the value off the heap if they allow it.
func (g *generator) readOpaque(t *model.Type, at place) jen.Code {
	d, data, err := g.local("d"), g.local("data"), g.local("err")
	must := func(result jen.Code) jen.Code { return g.impl("MustRead").Call(jen.Lit(t.StoredName), result) }
	unlessZero := func(body ...jen.Code) jen.Code {
		return jen.If(on(data).Op(":=").Add(d).Dot("Blob").Call(), on(data).Op("!=").Add(g.predeclared("nil"))).Block(body...)
	}
	switch content := on(d).Dot("Content").Call(); {
	case t.Gogo:
		return must(at.operand().Dot("Unmarshal").Call(content))
	case t.Kind == schema.Proto:
		return must(g.protoMethod("UnmarshalOptions", "Unmarshal").Call(content, at.address()))
	case t.Kind == schema.Codec:
		return unlessZero(
			jen.Var().Add(err).Add(g.predeclared("error")),
			jen.List(at.value(), err).Op("=").Add(g.codecMethod(t, "Decode")).Call(data),
			must(err),
		)
	case t.Generic:
		return unlessZero(must(g.impl("ReadJSON").Call(data, at.address())))
	case t.Kind == schema.JSON:
		return unlessZero(must(at.operand().Dot("UnmarshalJSON").Call(data)))
	case types.Unalias(t.Go).String() == "math/big.Float":
		return on(d).Dot("BigFloat").Call(at.address())
	default:
		return must(at.operand().Dot("Unmarshal" + model.Title(string(t.Kind))).Call(content))
	}
}
