package emit

import (
	"fmt"
	"go/types"
	"slices"
	"strconv"

	"github.com/dave/jennifer/jen"

	"github.com/worktable/worktable/cmd/worktablegen/internal/model"
	"github.com/worktable/worktable/persist/schema"
)

// A step narrows a query by one field of an index. Its name is an alias, so that steps with the same methods
// can be one type: that is less to compile, and one variable can hold any of them.
type step struct {
	name  string
	index *model.Index
	key   model.Key
	next  *step  // nil after the index's last field
	ref   string // on the first step of a reference, the stored name of the table that it refers to
}

func (g *generator) nameSteps(t *table) {
	t.query = g.yieldingType(t, untitle(t.Struct.Name())+"Query")
	for _, x := range t.Indexes {
		steps := make([]*step, len(x.Keys))
		for i, key := range x.Keys {
			name := t.Struct.Name() + x.Name + "Step"
			if i > 0 {
				name += strconv.Itoa(i + 1)
			}
			steps[i] = &step{name: g.yieldingType(t, name), index: x, key: key}
			if i > 0 {
				steps[i-1].next = steps[i]
			} else {
				steps[i].ref = x.Ref
			}
		}
		t.steps = append(t.steps, steps)
	}
}

// sameMethods reports whether two steps, which may be nil, can be one type.
func sameMethods(a, b *step) bool {
	if a == nil || b == nil {
		return a == b
	}
	return a.ref == b.ref && a.index.Ordered() == b.index.Ordered() && a.key.Type.Kind == b.key.Type.Kind && a.key.Lookup.Kind == b.key.Lookup.Kind &&
		types.Identical(a.key.Lookup.Go, b.key.Lookup.Go) && sameMethods(a.next, b.next)
}

func (g *generator) stepTypes(t *table) {
	var declared []*step
	for _, steps := range t.steps {
	steps:
		for _, s := range steps {
			doc := fmt.Sprintf("%s narrows a query on the index %s by %s.", s.name, s.index.Name, s.key.Name())
			if s.index.Ordered() {
				doc += fmt.Sprintf(" It is a wt.Query[%s] too.", t.Struct.Name())
			}
			for _, other := range declared {
				if sameMethods(s, other) {
					g.declare(doc, jen.Type().Id(s.name).Op("=").Id(other.name))
					continue steps
				}
			}
			declared = append(declared, s)
			concrete, embedded := g.private(model.Title(s.name)), t.query
			if !s.index.Ordered() {
				embedded = g.db.query // there is no order to walk until every field is settled
			}
			g.declare(doc, jen.Type().Id(s.name).Op("=").Op("*").Id(concrete))
			g.declare("", jen.Type().Id(concrete).Struct(jen.Id(embedded)))
			g.queryMethodsOn(concrete, g.stepMethods(t, s))
		}
	}
}

// stepType returns the type of a step. Behind the last one comes a plain query.
func (g *generator) stepType(t *table, s *step) *jen.Statement {
	if s == nil {
		return g.queryInterface(t)
	}
	return jen.Id(s.name)
}

func (g *generator) asStep(t *table, s *step, query jen.Code) *jen.Statement {
	if s == nil {
		return g.asQuery(t, query)
	}
	return g.impl("As").Types(jen.Id(s.name)).Call(query)
}

func (g *generator) stepMethods(t *table, s *step) []method {
	field := g.goType(s.key.Lookup.Go)
	v, values, low, high, prefix := g.local("v"), g.local("values"), g.local("low"), g.local("high"), g.local("prefix")
	narrow := func(name, doc string, params []jen.Code, to *step, query jen.Code) method {
		return method{name, "keeps the rows whose field " + doc, params, list(g.stepType(t, to)), returning(g.asStep(t, to, query))}
	}
	compare := func(name, doc string, to *step) method {
		return narrow(name, doc, list(on(v).Add(field)), to, g.onQuery(name, g.arg(s.key, v)))
	}
	methods := []method{
		compare("Eq", "is this value, and moves on to the next field of the index.", s.next),
		narrow("In", "is any of the values, once each in the order of the index, and moves on\nto its next field.",
			list(on(values).Op("...").Add(field)), s.next, g.onQuery("In", values, g.argFunc(s.key))),
	}
	if s.ref != "" {
		methods = append(methods, g.referenceMethods(t, s)...)
	}
	if !s.index.Ordered() {
		return methods
	}
	methods = append(methods,
		compare("Gt", "is above this value.", s), compare("Ge", "is this value or above.", s),
		compare("Lt", "is below this value.", s), compare("Le", "is this value or below.", s),
		narrow("Between", "is from the one value to the other, both included.",
			list(low, on(high).Add(field)), s, g.onQuery("Between", g.arg(s.key, low), g.arg(s.key, high))))
	switch typ := s.key.Type; {
	case typ.Kind == schema.String || typ.Kind == schema.Bytes:
		methods = append(methods, narrow("Prefix", "starts with this value.", list(on(prefix).Add(field)), s, g.onQuery("HasPrefix", g.arg(s.key, prefix))))
	case typ.IsPrefix():
		address := g.local("address")
		methods = append(methods,
			narrow("Within", "lies inside this prefix, or is this one.",
				list(on(prefix).Add(g.qualified("net/netip", "netip", "Prefix"))), s, g.onQuery("Within", prefix)),
			narrow("Containing", "holds the address, as netip.Prefix.Contains says. The longest\nprefix comes first, so First is the longest-prefix match.",
				list(on(address).Add(g.qualified("net/netip", "netip", "Addr"))), nil, g.onQuery("Containing", address)))
	}
	return append(methods, g.countsMethod(t, s))
}

func (g *generator) referenceMethods(t *table, s *step) []method {
	target := g.tables[slices.IndexFunc(g.tables, func(t *table) bool { return t.Schema.Name == s.ref })]
	parents, children := g.local("parents"), g.local("children")
	return []method{{
		"Of", "keeps the rows that refer to a row of that query, in the order of the index.",
		list(on(parents).Add(g.queryInterface(target))), list(g.queryInterface(t)), returning(g.asQuery(t, g.onQuery("Of", parents))),
	}, {
		"Targets", "is a query for the rows that those of that query refer to, once each, in the order of their\nprimary key.",
		list(on(children).Add(g.queryInterface(t))), list(g.queryInterface(target)), returning(g.asQuery(target, g.onQuery("Targets", children))),
	}}
}

func (g *generator) countsMethod(t *table, s *step) method {
	filters := g.local("filters")
	field, value := g.goType(s.key.Lookup.Go), g.predeclared("nil")
	if kind := s.key.Lookup.Kind; kind == schema.Struct || kind == schema.Pointer {
		value = g.valueFunc(s.key)
	}
	return method{
		name: "Counts", doc: "streams each value of the field, in the order of the index, with its number of rows. It counts\n" +
			"only the rows that are in all of the filters, and decodes none. A time comes in UTC, and a field that\n" +
			"ignores letter case gives its folded form.",
		params:  list(on(filters).Op("...").Add(g.queryInterface(t))),
		results: list(g.iter("Seq2", field, g.predeclared("int"))),
		body:    returning(g.impl("Counts").Types(field).Call(g.untyped(), g.impl("Operands").Call(filters), value)),
	}
}
