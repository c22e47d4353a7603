package declare

import (
	"fmt"
	"slices"
	"strings"
)

// Package returns the name of a release's package.
func (p *Program) Package(r Release) string { return fmt.Sprint(p.Name, r.Number()) }

// Member returns the table's name in the generated database.
func (t *Table) Member() string {
	if t.Options.Has(Named) {
		return "Named" + t.Name
	}
	return t.Name
}

// StoredName returns the table's name in the store.
func (t *Table) StoredName(r Release) string {
	if t.Options.Has(StoredName) && (r != First || !t.Renamed) {
		return "stored " + t.Name
	}
	return t.Name
}

// FieldName returns the name of a column in the struct.
func (t *Table) FieldName(column int, r Release) string {
	if column == TitleColumn && r == First {
		return "Name"
	}
	return t.Columns[column].Name
}

// IndexName returns what follows By in the index's method.
func (t *Table) IndexName(x *Index) string {
	if x.Number > 0 && x.Options.Has(Named) {
		return fmt.Sprint("Named", x.Number)
	}
	return strings.NewReplacer(".", "", "()", "").Replace(strings.Join(t.listed(x), ""))
}

// listed returns the index's fields as its clause lists them.
func (t *Table) listed(x *Index) (fields []string) {
	for _, column := range x.Columns {
		switch c := t.Columns[column]; c.Form {
		case OnPath:
			fields = append(fields, c.Name+".V")
		case OnMethod:
			fields = append(fields, "KeyOf"+c.Name+"()")
		default:
			fields = append(fields, c.Name)
		}
	}
	return fields
}

const sharedTypes = `
import (
	"errors"
	"time"
)

type (
	Moment = time.Time
	Box[T any] struct{ V T }
	Null[T any] struct {
		V T
		Valid bool
	}
	Secret string
)

func (s Secret) MarshalText() ([]byte, error) { return []byte(s + "!"), nil }

func (s *Secret) UnmarshalText(text []byte) error {
	*s = Secret(text[:max(len(text)-1, 0)])
	return nil
}

var ErrBadTitle = errors.New("the title is bad")
`

// Source returns the structs of a release, unformatted.
func (p *Program) Source(r Release) string {
	w := &sourceWriter{program: p, release: r}
	fmt.Fprintf(w, "package %s\n%s\ntype Pair struct {\nText string\n", p.Package(r), sharedTypes)
	if r != First {
		fmt.Fprintln(w, "Number int32 `json:\",omitzero\"`") // so that both releases write the same JSON for a zero
	}
	fmt.Fprintln(w, "}")
	for _, t := range p.Tables {
		if r.In(t.Releases) {
			w.writeStruct(t)
			w.writeMethods(t)
		}
	}
	return w.String()
}

type sourceWriter struct {
	strings.Builder
	program *Program
	release Release
}

// words collects those whose condition holds.
type words []string

func (w *words) add(condition bool, word string) {
	if condition {
		*w = append(*w, word)
	}
}

func (w *sourceWriter) writeStruct(t *Table) {
	field := func(name, goType string, clauses ...string) {
		if len(clauses) > 0 {
			goType += " `wt:\"" + strings.Join(clauses, ";") + "\"`"
		}
		fmt.Fprintln(w, name, goType)
	}
	fmt.Fprintf(w, "\ntype %s struct {\n", t.Name)
	for _, x := range t.Indexes {
		if w.release.In(x.Releases) {
			field("_", "struct{}", w.clause(t, x))
		}
	}
	if t.Options.Has(Check) {
		field("_", "struct{}", "check=Validate()")
	}
	if t.Options.Has(Skipped) {
		field("Scratch", "int", "-")
	}
	fmt.Fprintln(w)
	for n, c := range t.Columns {
		var clauses words
		clauses.add(n == TitleColumn && w.release != First, "was="+t.FieldName(n, First))
		clauses.add(n == TitleColumn && t.Options.Has(NonZero), "nonzero")
		clauses.add(n == TitleColumn && t.Options.Has(Hidden), "hidden")
		clauses.add(n == RevisionColumn, "revision")
		clauses.add(n == SecretColumn, "store=marshaler")
		clauses.add(n == JSONColumn, "codec=json")
		if w.release.In(c.Releases) {
			field(t.FieldName(n, w.release), w.goType(c.Field), clauses...)
		}
	}
	fmt.Fprintln(w, "}")
}

var (
	kindTypes = map[Kind]string{
		Int: "int32", Float: "float32", Text: "string", Time: "Moment", Long: "int64", Counter: "uint64", Secret: "Secret", Pair: "Pair",
	}
	formTypes = map[Options]string{
		0: "%s", OnPath: "Box[%s]", OnPointer: "*%s", OnNullable: "Null[%s]", OnMethod: "*%s", OnSlice: "[]%s", OnMap: "map[string]%s",
	}
)

func (w *sourceWriter) goType(f Field) string {
	name := kindTypes[f.Kind]
	if f.Kind == Int && w.program.Narrow && w.release == First {
		name = "int16"
	}
	return fmt.Sprintf(formTypes[f.Form], name)
}

// spellings has the options that take no value from their table.
var spellings = map[Options]string{
	Congee: "backend=congee", Arctic: "backend=arctic", BTree: "backend=btree", Hash: "backend=hash",
	Persist: "persist", Volatile: "persist=false", Auto: "auto", Desc: "desc", Fold: "fold",
	OmitZero: "omitzero", KeepNil: "keepnil", OmitNil: "omitnil", Expire: "expire", ExpireAfter: "expire=" + Lifetime.String(),
}

func (w *sourceWriter) clause(t *Table, x *Index) string {
	o, listed, isPrimary := x.Options, t.listed(x), x.Number == 0
	kind := map[Options]string{0: "pk", Unique: "unique", NonUnique: "index"}[o&(Unique|NonUnique)]
	options := words{kind + "=" + strings.Join(listed, "+")}
	for option := range o.Each() {
		options.add(spellings[option] != "", spellings[option])
	}
	firstText := max(slices.IndexFunc(x.Parts, func(p Part) bool { return p.Kind == Text }), 0)
	options.add(o.Has(FoldSome), "fold="+listed[x.Parts[firstText].Position])
	options.add(o.Has(DescSome), "desc="+listed[len(listed)-1])
	options.add(o.Has(Named) && isPrimary, "name="+t.Member())
	options.add(o.Has(Named) && !isPrimary, "name="+t.IndexName(x))
	options.add(w.release.In(x.Refers), "ref="+w.program.Tables[x.Target].Name)
	options.add(w.release.In(x.Refers) && o.Has(Cascade), "cascade")
	options.add(o.Has(StoredName) && t.StoredName(w.release) != t.Name, "table="+t.StoredName(w.release))
	options.add(o.Has(History) && w.release.In(t.Historied), "history="+t.History.String())
	migrated := t.Migrated && w.release == Third
	options.add(isPrimary && !migrated, "version=2")
	options.add(isPrimary && migrated, "version=3")
	return strings.Join(options, ",")
}

func (w *sourceWriter) writeMethods(t *Table) {
	if t.Options.Has(Check) {
		fmt.Fprintf(w, "\nfunc (r *%s) Validate() error {\nif r.%s == %q {\nreturn ErrBadTitle\n}\nreturn nil\n}\n",
			t.Name, t.FieldName(TitleColumn, w.release), BadTitle)
	}
	for _, c := range t.Columns {
		if c.Form == OnMethod && w.release.In(c.Releases) {
			fmt.Fprintf(w, "\nfunc (r *%s) KeyOf%s() (key %s, ok bool) {\nif r.%[2]s == nil {\nreturn key, false\n}\nreturn *r.%[2]s, true\n}\n",
				t.Name, c.Name, w.goType(Field{Kind: c.Kind}))
		}
	}
}
