package emit

import (
	"go/token"
	"go/types"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/dave/jennifer/jen"

	"github.com/worktable/worktable/cmd/worktablegen/internal/model"
)

// Public names follow from the user's, and a collision is the user's to mend. Private names, imports,
// local variables and the methods added since the first release step aside for whatever the package has.

var databaseMethods = []string{"Backup", "Checkpoint", "Close", "Compact", "DropTable", "Stats", "Sync", "Update", "Verify", "View"}

type database struct {
	name, view, tx, create, open string // public
	core, wrap, ref              string // private
	query, viewOf, txOf          string
	scopeField                   string
}

type table struct {
	*model.Table
	number                            int
	handle, view, reader, writer, key string // public; key is empty unless the primary key is compound
	def, encode, decode               string // private
	draft, keyOf, lookahead           string
	query                             string    // the type that implements wt.Query
	steps                             [][]*step // by index and field
	projections                       []projection
	// shared is set if another output in the package already has the reader, writer, key and query types.
	shared bool
}

func (g *generator) assignNames(db string, tables []*model.Table) {
	verb := func(verb string) string {
		if !token.IsExported(db) {
			verb = strings.ToLower(verb)
		}
		return verb + model.Title(db)
	}
	g.db = database{name: db, view: db + "View", tx: db + "Tx", create: verb("New"), open: verb("Open")}
	for _, name := range []string{g.db.name, g.db.view, g.db.tx, g.db.create, g.db.open} {
		g.claim(name, "the database", token.Position{}, "choose another name with -db")
	}
	for i, t := range tables {
		g.tables = append(g.tables, g.nameTable(i, t))
	}
	g.checkMembers()
	for _, t := range g.tables {
		g.nameSteps(t)
	}

	// The usual imports go first, so that a parameter named after a field does not take their names.
	g.importName(implPath, "impl")
	g.importName(runtimePath, "wt")
	g.importName("context", "context")
	g.importName("iter", "iter")
	g.importName("time", "time")
	g.importName("net/netip", "netip")
	for _, t := range tables {
		g.taken[t.Member] = true
	}
	g.db.core, g.db.wrap = g.private("Core"), g.private("Wrap")
	g.db.ref, g.db.query = g.private("TableRef"), g.private("Query")
	g.db.viewOf, g.db.txOf = g.private("ViewOf"), g.private("TxOf")
	g.db.scopeField = g.member(untitle(g.db.name) + "Scope")
	for _, t := range g.tables {
		name := model.Title(t.Member)
		t.def, t.encode, t.decode = g.private(name+"Def"), g.private("Encode"+name), g.private("Decode"+name)
		t.draft, t.keyOf, t.lookahead = g.private("Draft"+name), g.private("KeyOf"+name), g.private("Lookahead"+name)
		g.nameProjections(t)
	}
}

func (g *generator) nameTable(number int, m *model.Table) *table {
	name, prefix := m.Struct.Name(), g.db.name+model.Title(m.Member)
	t := &table{Table: m, number: number, handle: prefix + "Table", view: prefix + "View", reader: name + "Reader", writer: name + "Writer"}
	owner := "table " + name
	if len(m.Indexes) > 0 && len(m.Indexes[0].Keys) > 1 {
		t.key = name + "Key"
	}
	t.shared = g.pkg.Names.Generated[t.reader] && g.pkg.Names.Generated[t.writer]
	if !t.shared {
		for _, name := range []string{t.reader, t.writer, t.key} {
			g.claim(name, owner, m.Pos, "rename the struct")
		}
	}
	if other := slices.IndexFunc(g.tables, func(o *table) bool { return o.Member == m.Member }); other >= 0 {
		g.mistakes.Add(m.Pos, "%s and %s are both the field %s.%s; give one pk clause another name=",
			g.tables[other].Struct.Name(), name, g.db.name, m.Member)
		return t
	}
	for _, name := range []string{t.handle, t.view} {
		g.claim(name, owner, m.Pos, "give the pk clause name=")
	}
	return t
}

// claim takes a public name for its owner.
func (g *generator) claim(name, owner string, ownerPos token.Position, remedy string) {
	if name == "" {
		return
	}
	names := g.pkg.Names
	if pos, ok := names.Declared[name]; ok && names.Generated[name] {
		g.mistakes.Add(pos, "%s is already generated here, and would be again for %s; delete this file if it is left over, or %s", name, owner, remedy)
	} else if ok {
		g.mistakes.Add(pos, "%s is also generated for %s; rename this one, or %s", name, owner, remedy)
	} else if pos, ok := names.Imported[name]; ok {
		g.mistakes.Add(pos, "%s comes from an import and is also generated for %s; import it under another name, or %s", name, owner, remedy)
	} else if g.taken[name] {
		g.mistakes.Add(ownerPos, "%s would be generated twice, once for %s; %s", name, owner, remedy)
	}
	g.taken[name] = true
}

// checkMembers finds the fields and methods of generated types that collide.
func (g *generator) checkMembers() {
	members := map[string][]string{g.db.name: {"Update", "View"}, g.db.view: {"Close"}}
	for _, t := range g.tables {
		if slices.Contains(databaseMethods, t.Member) {
			g.mistakes.Add(t.Pos, "%s.%s is a method, so it cannot also be this table; add name= to the pk clause", g.db.name, t.Member)
		}
		for _, owner := range []string{g.db.name, g.db.view, g.db.tx} {
			members[owner] = append(members[owner], t.Member)
		}
		members[t.handle] = []string{"Delete", "Insert", "InsertMany", "Modify", "Update", "Upsert", t.view}
		members[t.view] = []string{"All", "Get", "Len"}
		for i, x := range t.Indexes {
			members[t.view] = append(members[t.view], "By"+x.Name)
			if x.Unique && i > 0 {
				members[t.view] = append(members[t.view], "GetBy"+x.Name)
			}
		}
	}
	for owner, names := range members {
		for _, name := range names {
			if pos, ok := g.pkg.Names.Methods[owner][name]; ok && g.pkg.Types.Scope().Lookup(owner) == nil {
				g.mistakes.Add(pos, "%s.%s is also generated; rename this method", owner, name)
			}
		}
	}
}

// yieldingName names a method that packages may already have of their own, since the first release did not
// generate it. If one of the types has a method or a table of that name, ours gives way with a "_".
func (g *generator) yieldingName(name string, owners ...string) string {
	has := func(owner string) bool {
		holdsTables := owner == g.db.name || owner == g.db.view || owner == g.db.tx
		return g.pkg.Names.HasMethod(owner, name) || holdsTables && slices.ContainsFunc(g.tables, func(t *table) bool { return t.Member == name })
	}
	for slices.ContainsFunc(owners, has) {
		name += "_"
	}
	return name
}

// yieldingType names a type that goes with a table's Reader, and so may come from another output. It gives way
// with a "_" to whatever the package has.
func (g *generator) yieldingType(t *table, name string) string {
	names := g.pkg.Names
	for {
		_, imported := names.Imported[name]
		if !g.taken[name] && !imported && !names.ByHand[name] && (t.shared || !names.Generated[name]) {
			g.taken[name] = true
			return name
		}
		name += "_"
	}
}

// unused returns name, with a number after it if that is what it takes for it not to clash.
func unused(name string, clashes func(string) bool) string {
	candidate := name
	for n := 2; clashes(candidate) || token.IsKeyword(candidate) || types.Universe.Lookup(candidate) != nil; n++ {
		candidate = name + strconv.Itoa(n)
	}
	return candidate
}

func (g *generator) take(name string, clashes func(string) bool) string {
	name = unused(name, func(name string) bool { return g.taken[name] || clashes(name) })
	g.taken[name] = true
	return name
}

// private returns a new unexported name for the package's scope.
func (g *generator) private(suffix string) string {
	return g.take(untitle(g.db.name)+suffix, func(name string) bool {
		_, imported := g.pkg.Names.Imported[name]
		return imported || g.pkg.Names.Anywhere[name] || g.isMethod(name)
	})
}

// member returns a name for an unexported field of a generated type.
func (g *generator) member(name string) string {
	return unused(name, func(name string) bool { return g.taken[name] || g.isMethod(name) })
}

func (g *generator) isMethod(name string) bool {
	for receiver, methods := range g.pkg.Names.Methods {
		if _, ok := methods[name]; ok && g.taken[receiver] {
			return true
		}
	}
	return false
}

// local returns the variable that stands for name in every function. It hides no type, and no parameter that
// is named after a field.
func (g *generator) local(name string) *jen.Statement {
	for g.parameters[name] {
		name += "_"
	}
	if g.locals[name] == "" {
		g.locals[name] = g.take(name, func(name string) bool {
			_, isType := g.pkg.Types.Scope().Lookup(name).(*types.TypeName)
			return isType
		})
	}
	return jen.Id(g.locals[name])
}

func (g *generator) importName(path, name string) {
	if g.imports[path] != "" {
		return
	}
	g.imports[path] = g.take(name, func(name string) bool {
		return g.pkg.Names.Anywhere[name] || jen.IsReservedWord(name) || name == "init"
	})
	if g.imports[path] == name && (path == name || strings.HasSuffix(path, "/"+name)) {
		g.file.ImportName(path, name)
	} else {
		g.file.ImportAlias(path, g.imports[path])
	}
}

func (g *generator) qualified(path, pkgName, name string) *jen.Statement {
	g.importName(path, pkgName)
	return jen.Qual(path, name)
}

// predeclared refers to one of Go's own names, for which there is no other spelling.
func (g *generator) predeclared(name string) *jen.Statement {
	if pos, ok := g.pkg.Names.Declared[name]; ok {
		g.mistakes.Add(pos, "%s hides Go's own %[1]s, which generated code needs; rename it", name)
	}
	return jen.Id(name)
}

// untitle lowers the leading capitals of a name: ID gives id, and URLPath gives urlPath.
func untitle(name string) string {
	runes := []rune(name)
	for i := 0; i < len(runes) && unicode.IsUpper(runes[i]); i++ {
		if i > 0 && i+2 < len(runes) && unicode.IsLower(runes[i+1]) {
			break
		}
		runes[i] = unicode.ToLower(runes[i])
	}
	return string(runes)
}
