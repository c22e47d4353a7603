// Package declare describes the simulation's tables. Cover chooses designs that have every pair of tag
// options, and Programs spells those out as the fields and indexes of three releases.
package declare

import (
	"iter"
	"math/bits"
	"strings"
)

// Options is a set of the things that a clause can say.
type Options uint64

// The options that a primary key can have come first. They include the clauses of the table's other fields.
const (
	Congee Options = 1 << iota
	Arctic
	BTree
	Persist
	Volatile
	Named
	Desc
	DescSome
	Fold
	FoldSome
	Ref     // without cascade
	Cascade // with its ref=
	Expire
	ExpireAfter
	Auto
	StoredName
	History
	Revision
	NonZero
	Check
	Hidden
	Codec
	Marshaler
	Skipped

	Unique
	NonUnique
	Hash
	OmitZero
	KeepNil
	OmitNil

	// These are no options, but the forms of a key's fields. The cover pairs them like options.
	OnPath
	OnPointer
	OnNullable
	OnMethod
	OnSlice
	OnMap

	optionCount = iota
)

// Groups of options.
const (
	Forms        = OnPath | OnPointer | OnNullable | OnMethod | OnSlice | OnMap
	FieldClauses = Revision | NonZero | Check | Hidden | Codec | Marshaler | Skipped
)

var optionNames = strings.Fields(`Congee Arctic BTree Persist Volatile Named Desc DescSome Fold FoldSome Ref Cascade Expire
	ExpireAfter Auto StoredName History Revision NonZero Check Hidden Codec Marshaler Skipped Unique NonUnique Hash OmitZero
	KeepNil OmitNil OnPath OnPointer OnNullable OnMethod OnSlice OnMap`)

// Has reports whether the sets share an option.
func (o Options) Has(some Options) bool { return o&some != 0 }

// Each yields the options one by one.
func (o Options) Each() iter.Seq[Options] {
	return func(yield func(Options) bool) {
		for rest := o; rest != 0 && yield(rest&-rest); rest &= rest - 1 {
		}
	}
}

func (o Options) number() int { return bits.TrailingZeros64(uint64(o)) }

// String returns the set as Go source. Options that onPrimary has moved get the suffix "(pk)".
func (o Options) String() string {
	var names []string
	for option := range o.Each() {
		if n := option.number(); n < optionCount {
			names = append(names, optionNames[n])
		} else {
			names = append(names, optionNames[n-optionCount]+"(pk)")
		}
	}
	return strings.Join(names, " | ")
}

// onPrimary moves a primary key's options, so that one set can hold them and those of the other indexes.
func onPrimary(o Options) Options { return o << optionCount }

// Pairs is a set of pairs of options. It has the partners of each.
type Pairs [64]Options

// Has reports whether two options are a pair.
func (p *Pairs) Has(a, b Options) bool { return p[a.number()].Has(b) }

func (p *Pairs) add(together Options) {
	for option := range together.Each() {
		p[option.number()] |= together &^ option
	}
}

func (p *Pairs) remove(together Options) {
	for option := range together.Each() {
		p[option.number()] &^= together
	}
}

// between counts the pairs of an option in one set and an option in another.
func (p *Pairs) between(some, others Options) (n int) {
	for option := range some.Each() {
		n += bits.OnesCount64(uint64(p[option.number()] & others))
	}
	return n
}

// List returns each pair once.
func (p *Pairs) List() (pairs []Options) {
	for n, partners := range p {
		for partner := range (partners >> n << n).Each() {
			pairs = append(pairs, 1<<n|partner)
		}
	}
	return pairs
}
