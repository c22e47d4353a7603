package emit

import (
	"github.com/dave/jennifer/jen"

	"github.com/worktable/worktable/persist/schema"
)

// probe returns a statement that ends nearly every read of a small flat row by a plain key. It takes the
// steps of an engine.Probe, and compares the decoded fields.
func (g *generator) probe(t *table, number int, values []jen.Code) jen.Code {
	probe, open, link, found := g.local("probe"), g.local("open"), g.local("link"), g.local("found")
	hash, place, match, version := g.local("hash"), g.local("place"), g.local("match"), g.local("version")
	row, ok, keys := g.local("row"), g.local("ok"), t.Indexes[number].Keys

	hashing, same := g.hashAndCompare(t, number, values)
	find := append(hashing,
		on(place).Op(":=").Add(probe).Dot("Place").Call(jen.Lit(number), hash),
		on(match).Op(":=").Add(g.impl("Match")).Call(place, hash),
		jen.If(on(match).Op("==").Lit(0).Op("&&").Add(probe).Dot("Lacks").Call(jen.Lit(number), place)).Block(jen.Return(row, ok)))
	if word, value := g.plainValue(keys[0], values[0]); number == 0 && len(keys) == 1 && word == "Integer" {
		find = list(
			jen.List(link, found).Op(":=").Add(probe).Dot("InSequence").Call(value),
			jen.If(jen.Op("!").Add(found)).Block(append(find, on(link).Op("=").Add(g.impl("Link")).Call(place, match, hash))...))
	} else {
		find = append(find, on(link).Op(":=").Add(g.impl("Link")).Call(place, match, hash))
	}

	seen := on(version).Op("!=").Add(g.predeclared("nil")).Op("&&").Parens(on(probe).Dot("Shows").Call(version).Op("||").Add(probe).Dot("SeesInScope").Call(link, version))
	read := append(append(list(g.local("encoded").Op(":=").Add(g.impl("RowOf")).Call(version)), g.readByOffset(t.Row)...),
		jen.If(on(ok).Op("=").Add(same), ok).Block(jen.Return(row, ok)),
		on(row).Op("=").Add(rowType(t)).Values())
	return jen.If(jen.List(probe, open).Op(":=").Add(g.call("Probe")), open).Block(
		append(find, jen.If(on(version).Op(":=").Add(probe).Dot("Load").Call(link), seen).Block(read...))...)
}

// hashAndCompare returns statements that leave the hash of a plain key in the variable hash, and a test of whether
// the variable row has that key.
func (g *generator) hashAndCompare(t *table, number int, values []jen.Code) (hashing []jen.Code, same *jen.Statement) {
	hash, keys := g.local("hash"), t.Indexes[number].Keys
	hashing, same = list(jen.Var().Add(hash).Add(g.predeclared("uint64"))), jen.Null()
	for i, key := range keys {
		word, value := g.hashedValue(t.Indexes[number], i, values[i])
		field := g.selector(t, g.local("row"), key)
		equal := on(field).Op("==").Add(values[i])
		combine := func(name string, value jen.Code) jen.Code {
			return on(hash).Op("=").Add(g.impl(name)).Call(hash, value)
		}
		switch size := key.Lookup.Size; {
		case key.Lookup.Kind == schema.String:
			isShort := g.impl("IsShort").Call(value)
			hashing = append(hashing, jen.If(isShort).Block(combine("HashShort", value)).Else().Block(combine("HashText", value)))
			equal = jen.Parens(on(isShort).Op("&&").Add(g.impl("SameShort")).Call(g.plain(key.Lookup, field), value).Op("||").Add(equal))
		case word == "Bytes" && 8 <= size && size <= 16:
			hashing = append(hashing, combine("HashShort", g.impl("TextOf").Call(value)))
		default:
			hashing = append(hashing, combine("Hash"+word, value))
		}
		if i > 0 {
			same.Op("&&")
		}
		same.Add(equal)
	}
	return hashing, same
}
