package emit

import (
	"go/types"
	"slices"

	"github.com/dave/jennifer/jen"

	"github.com/worktable/worktable/cmd/worktablegen/internal/model"
	"github.com/worktable/worktable/persist/keyplan"
	"github.com/worktable/worktable/persist/schema"
)

// This file writes the point reads.

// A result is what a getter returns: a type, and the function that decodes a row as it.
type result struct {
	typ    jen.Code
	decode string
	whole  bool // it is the row, and no projection
}

// plainValue converts a key that is an integer, a string or an array of bytes to what the runtime takes, and
// returns the word by which the runtime names that. The word is empty for any other key.
func (g *generator) plainValue(key model.Key, value jen.Code) (word string, converted jen.Code) {
	switch t := key.Lookup; {
	case t.Kind.Signed() || t.Kind.Unsigned():
		return "Integer", g.convert(types.Typ[types.Uint64], t.Go, value)
	case t.Kind == schema.String:
		return "Text", g.plain(t, value)
	case t.IsByteArray():
		return "Bytes", on(value).Index(jen.Op(":"))
	}
	return "", nil
}

// hasPlainKey reports whether every row has an index's key in its own fields, and Go's == on those agrees with the index.
func (g *generator) hasPlainKey(t *table, number int) bool {
	keys := t.Indexes[number].Keys
	plan, err := keyplan.Compile(t.Schema)
	if err != nil || slices.ContainsFunc(keys, func(key model.Key) bool {
		word, _ := g.plainValue(key, nil)
		return word == "" || !key.IsOwnField()
	}) {
		return false
	}
	x := plan.Indexes[number]
	return x.PlainParts() != nil || !x.OmitZero && (x.PlainInteger || x.PlainString || x.PlainArray)
}

// plainHash returns the hash of a plain key, or nil for any other.
func (g *generator) plainHash(t *table, number int, values []jen.Code) jen.Code {
	if !g.hasPlainKey(t, number) {
		return nil
	}
	var hash jen.Code = jen.Lit(0)
	for i := range values {
		word, value := g.hashedValue(t.Indexes[number], i, values[i])
		hash = g.impl("Hash"+word).Call(hash, value)
	}
	return hash
}

// hashedValue is plainValue for field i of a key that is hashed. A key of one integer is hashed from the left of a word,
// and an integer that leads several fields has a hash of its own.
func (g *generator) hashedValue(x *model.Index, i int, value jen.Code) (word string, converted jen.Code) {
	word, converted = g.plainValue(x.Keys[i], value)
	switch size := x.Keys[i].Lookup.Size; {
	case word != "Integer" || i > 0:
	case len(x.Keys) > 1:
		word = "Lead"
	case size < 8:
		converted = on(converted).Op("<<").Lit(64 - 8*size)
	}
	return word, converted
}

func (g *generator) keyArgs(x *model.Index, values []jen.Code) (args []jen.Code) {
	for i, key := range x.Keys {
		args = append(args, g.args(key, values[i])...)
	}
	return args
}

func (g *generator) getter(t *table, number int, as result, name, doc string, params, values []jen.Code) method {
	x := t.Indexes[number]
	row, ok, encoded := g.local("row"), g.local("ok"), g.local("encoded")
	var lookup jen.Code
	if word, value := g.plainValue(x.Keys[0], values[0]); len(x.Keys) == 1 && word != "" {
		lookup = g.call("Get"+word, jen.Lit(number), value)
	} else {
		lookup = g.call("Get", append(list(jen.Lit(number)), g.keyArgs(x, values)...)...)
	}
	var body []jen.Code
	decode := list(jen.Id(as.decode).Call(encoded, addressOf(row)))
	switch hash := g.plainHash(t, number, values); {
	case !as.whole:
	case hash != nil && isSmallAndFlat(t):
		body = append(body, g.probe(t, number, values))
	case hash != nil && len(x.Keys) > 1:
		body = append(body, g.tryCandidate(t, number, hash, values))
	default:
		decode = g.decodeInPlace(t)
	}
	return method{name, doc, params, list(on(row).Add(as.typ), on(ok).Add(g.predeclared("bool"))), append(body,
		jen.List(encoded, ok).Op(":=").Add(lookup),
		jen.If(ok).Block(decode...),
		jen.Return(row, ok),
	)}
}

// mostFieldsInPlace bounds the rows whose getters and loops spell out the decoder. Reads of longer ones would not overlap anyway.
const mostFieldsInPlace = 12

func isSmallAndFlat(t *table) bool {
	return readsByOffset(t.Row) && len(t.Row.Fields) <= mostFieldsInPlace
}

// decodeInPlace returns statements that fill the variable row. For a small flat one they make no call.
func (g *generator) decodeInPlace(t *table) []jen.Code {
	if isSmallAndFlat(t) {
		return g.readByOffset(t.Row)
	}
	return list(jen.Id(t.decode).Call(g.local("encoded"), addressOf(g.local("row"))))
}

// tryCandidate returns a statement that ends nearly every read by a compound key, with no key built. It compares
// the decoded fields, since the row that a hash leads to is almost always the right one.
func (g *generator) tryCandidate(t *table, number int, hash jen.Code, values []jen.Code) jen.Code {
	row, ok, encoded, absent := g.local("row"), g.local("ok"), g.local("encoded"), g.local("absent")
	same := jen.Null()
	for i, key := range t.Indexes[number].Keys {
		if i > 0 {
			same.Op("&&")
		}
		same.Add(g.selector(t, row, key)).Op("==").Add(values[i])
	}
	return jen.If(jen.List(encoded, absent).Op(":=").Add(g.call("Candidate", jen.Lit(number), hash)), absent).Block(
		jen.Return(row, ok),
	).Else().If(on(encoded).Op("!=").Lit("")).Block(
		jen.Id(t.decode).Call(encoded, addressOf(row)),
		jen.If(on(ok).Op("=").Add(same), ok).Block(jen.Return(row, ok)),
		on(row).Op("=").Add(rowType(t)).Values(),
	)
}

// getMany is not in the table's Reader, so that a fake of that keeps compiling.
func (g *generator) getMany(t *table) method {
	self, keys, key, row, ok, i, yield := g.local("t"), g.local("keys"), g.local("key"), g.local("row"), g.local("ok"), g.local("i"), g.local("yield")
	return method{
		name:    g.yieldingName("GetMany", t.view, t.handle),
		doc:     "streams the rows that have these primary keys, in the order of the keys. Each is read as by Get\nwhen its turn comes, but their cache misses overlap.",
		params:  list(on(keys).Index().Add(g.keyType(t))),
		results: list(g.qualified("iter", "iter", "Seq2").Types(g.keyType(t), rowType(t))),
		body: returning(jen.Func().Params(on(yield).Func().Params(g.keyType(t), rowType(t)).Add(g.predeclared("bool"))).Block(
			jen.For(jen.List(i, key).Op(":=").Range().Add(keys)).Block(
				jen.If(on(i).Op("%").Add(g.impl("LookaheadKeys")).Op("==").Lit(0)).Block(
					jen.Id(t.lookahead).Call(g.boundTable(), on(keys).Index(on(i).Op(":")))),
				jen.If(jen.List(row, ok).Op(":=").Add(self).Dot("Get").Call(key), on(ok).Op("&&").Op("!").Add(yield).Call(key, row)).Block(jen.Return()),
			))),
	}
}

// lookahead declares the function that prepares the reads of the first few keys of a slice.
func (g *generator) lookahead(t *table) {
	table, keys, key, i, ahead := g.local("table"), g.local("keys"), g.local("key"), g.local("i"), g.local("ahead")
	primary, values := t.Indexes[0], keyParts(t, key)
	var add jen.Code
	if word, value := g.plainValue(primary.Keys[0], values[0]); len(values) == 1 && word == "Integer" {
		add = on(ahead).Dot("AddInteger").Call(value)
	} else if hash := g.plainHash(t, 0, values); hash != nil {
		add = on(ahead).Dot("AddHash").Call(hash)
	} else {
		add = on(ahead).Dot("Add").Call(g.primaryArgs(t, key)...)
	}
	g.declare(noInlining, jen.Func().Id(t.lookahead).Params(on(table).Add(pointerTo(g.impl("Table"))), on(keys).Index().Add(g.keyType(t))).Block(
		jen.Var().Add(ahead).Add(g.impl("Lookahead")),
		jen.If(jen.Op("!").Add(table).Dot("Look").Call(addressOf(ahead))).Block(jen.Return()),
		jen.For(jen.List(i, key).Op(":=").Range().Add(keys)).Block(
			jen.If(on(i).Op("==").Add(g.impl("LookaheadKeys"))).Block(jen.Break()),
			add),
		on(ahead).Dot("Fetch").Call()))
}
