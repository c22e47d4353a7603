package keyplan

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	backends "github.com/worktable/worktable/persist/index"
	"github.com/worktable/worktable/persist/schema"
)

// maxKeyParts bounds the walk over a struct of keys, which a description can make endless.
const maxKeyParts = schema.MaxKey

func (p *Plan) compileIndex(index schema.Index, primary bool) (*IndexPlan, error) {
	x := &IndexPlan{Index: index, table: p.Table.Name, isPrimary: primary}
	if len(index.Fields) == 0 {
		return nil, errors.New("it has no fields")
	}
	if primary && (!index.Unique || index.OmitZero || index.KeepNil) {
		return nil, errors.New("a primary key is unique, is never nil and leaves no row out")
	}
	if index.KeepEmpty && !index.KeepNil {
		return nil, errors.New("it cannot keep empty slices without keeping nil")
	}
	for i, path := range index.Fields {
		if err := p.compileField(x, i); err != nil {
			return nil, fmt.Errorf("field %s: %w", strings.Join(path, "."), err)
		}
	}
	if primary && slices.ContainsFunc(x.parts, func(f keyPart) bool { return f.inElement || f.marked }) {
		return nil, errors.New("a primary key cannot go through a slice, or have a nil inside")
	}
	if index.Unique {
		endKey(x.parts)
	} else {
		x.primary = p.Indexes[0]
	}
	first := &x.parts[0]
	single := len(x.parts) == 1 && first.asStored()
	x.PlainString = single && first.unescaped && first.kind == schema.String
	x.PlainArray = single && first.class == arrayKey
	x.PlainInteger = single && (first.kind.Signed() || first.kind.Unsigned())
	for i := range x.parts {
		f := &x.parts[i]
		f.verbatim = (f.class <= signedKey || f.class == arrayKey || f.class == textKey) && !f.marked && !f.fold && !f.desc && !f.ip
	}
	x.Multi, x.plain = x.collection != nil, x.isPlain()
	x.verbatim = x.verbatimParts()
	if err := x.checkBackend(primary); err != nil {
		return nil, err
	}
	return x, errors.Join(x.compileReference(), x.checkExpiry())
}

// endKey drops the escapes from a text that nothing follows. Without them the shorter of two texts
// comes first, which is wrong for one that runs from high to low.
func endKey(parts []keyPart) {
	last := &parts[len(parts)-1]
	last.unescaped = last.class == textKey && !last.desc
}

// checkBackend also works out the width.
func (x *IndexPlan) checkBackend(primary bool) error {
	backend, ok := backends.Lookup(string(x.Backend))
	if !ok {
		return fmt.Errorf("unknown backend %q", x.Backend)
	}
	if !backend.Ordered && (primary || !x.Unique || x.Persist) {
		return fmt.Errorf("%s serves only unique secondary indexes that are not checkpointed", x.Backend)
	}
	x.Width = widthOf(x.parts)
	fits := backend.HoldsKey(x.Width)
	if x.primary != nil {
		fits = fits && backend.HoldsKey(x.primary.Width)
		x.Width = widthOf(slices.Concat(x.parts, x.primary.parts))
	}
	if !fits {
		return fmt.Errorf("%s cannot hold this key", x.Backend)
	}
	return nil
}

// widthOf returns the bytes that the parts take in every key, or 0 if they vary.
func widthOf(parts []keyPart) (width int) {
	for i := range parts {
		if parts[i].width == 0 {
			return 0
		}
		width += parts[i].width
		if parts[i].marked {
			width++
		}
	}
	return width
}

// A keyWalk goes down through a row's types, and keeps the part that would read the value it has reached.
type keyWalk struct {
	keyPart
	plan    *Plan
	typ     *schema.Type
	nilable bool // the value can be nil in a way that keepnil makes a key
}

func (p *Plan) startWalk() keyWalk { return keyWalk{plan: p, typ: p.Table.Resolve(p.Table.Row)} }

func (w keyWalk) field(i int) keyWalk {
	w.route, w.typ = w.toField(w.plan.Shapes[w.typ], i), w.plan.Table.Resolve(w.typ.Fields[i].Type)
	w.nullable = false
	return w
}

func (w keyWalk) named(name string) (keyWalk, error) {
	i := slices.IndexFunc(w.typ.Fields, func(f schema.Field) bool { return f.Name == name })
	if i < 0 || w.typ.Kind != schema.Struct {
		return w, errors.New("there is no such field")
	}
	if !w.typ.Fields[i].IsMethod() {
		return w.field(i), nil
	}
	// A method's result is behind a pointer, which is nil where it leaves the row out.
	w = w.field(i)
	if w.typ.Kind != schema.Pointer {
		return w, errors.New("a method's result must be behind a pointer")
	}
	w = w.target()
	w.nilable, w.nullable, w.needs = false, false, new(w.spot)
	return w, nil
}

func (w keyWalk) target() keyWalk {
	w.route, w.typ = w.with(hop{kind: intoPointer, shape: w.plan.Shapes[w.typ]}), w.plan.Table.Resolve(w.typ.Elem)
	w.optional, w.nilable, w.nullable = true, true, true
	return w
}

func (w keyWalk) pastPointers() keyWalk {
	for n := 0; w.typ.Kind == schema.Pointer && n < schema.MaxDepth; n++ {
		w = w.target()
	}
	return w
}

// pastNils goes through pointers and nullable structs.
func (w keyWalk) pastNils() keyWalk {
	for range schema.MaxDepth {
		inner := w.pastPointers()
		w = inner
		for len(inner.typ.Fields) == 1 && inner.typ.Fields[0].Embedded {
			inner = inner.field(0)
		}
		valid := slices.IndexFunc(inner.typ.Fields, func(f schema.Field) bool { return f.Name == "Valid" && f.Type.Kind == schema.Bool })
		if valid < 0 || len(inner.typ.Fields) != 2 {
			break
		}
		w = inner.field(1 - valid)
		w.valid, w.optional, w.nilable = append(slices.Clip(w.valid), inner.field(valid).route), true, true
		w.nullable = true
	}
	return w
}

// element goes into the slice or map at path, which becomes the index's collection.
func (w keyWalk) element(x *IndexPlan, path []string, typ *schema.Type) (keyWalk, error) {
	if w.inElement || x.collection != nil && !slices.Equal(x.collection.path, path) {
		return w, errors.New("only one slice or map can be in a key")
	}
	x.collection = &collection{w.route, w.plan.Shapes[w.typ], path, w.needs}
	return keyWalk{keyPart: keyPart{inElement: true, optional: true}, plan: w.plan, typ: w.plan.Table.Resolve(typ), nilable: x.KeepEmpty}, nil
}

// along follows a path of the index x.
func (w keyWalk) along(x *IndexPlan, path []string) (_ keyWalk, err error) {
	for n, name := range path {
		switch outer := w.typ; {
		case outer.Kind == schema.Map && name == schema.MapKey:
			w, err = w.element(x, path[:n], outer.Key)
		case outer.Kind == schema.Map && name == schema.MapValue:
			w, err = w.element(x, path[:n], outer.Elem)
			w.route = w.past(w.plan.Shapes[outer.Key])
		default:
			w, err = w.named(name)
		}
		w = w.pastPointers()
		if err == nil && w.typ.Kind == schema.Slice {
			w, err = w.element(x, path[:n+1], w.typ.Elem)
		}
		if err != nil {
			return w, err
		}
		w = w.pastPointers()
	}
	return w, nil
}

// compileField adds the parts of field i of an index.
func (p *Plan) compileField(x *IndexPlan, i int) error {
	w, err := p.startWalk().along(x, x.Fields[i])
	if err != nil {
		return err
	}
	w = w.pastNils()
	if x.Modifiers {
		w = w.pastModifier()
	}
	w.fold, w.desc = x.Fold || slices.Contains(x.Folded, i), slices.Contains(x.Descending, i)
	w.marked = w.nilable && x.KeepNil
	if w.nilable && !w.marked {
		w.needs = new(w.spot)
	}
	first := len(x.parts)
	if x.parts, err = w.appendParts(x.parts, 0); err != nil {
		return err
	}
	x.fields = append(x.fields, span{first, len(x.parts)})
	return nil
}

func (w keyWalk) appendParts(parts []keyPart, depth int) (_ []keyPart, err error) {
	if w.typ.Kind != schema.Struct || len(w.typ.Fields) == 0 || depth > schema.MaxDepth || len(parts) > maxKeyParts {
		if !w.classify(w.typ) {
			return nil, fmt.Errorf("kind %s cannot be a key", w.typ.Kind)
		}
		w.fold = w.fold && w.kind == schema.String
		return append(parts, w.keyPart), nil
	}
	for i := 0; i < len(w.typ.Fields) && err == nil; i++ {
		// A look-up passes the whole struct, so a nil inside it is always a key.
		inner := w.field(i)
		inner.nilable, inner.nullable = false, w.nullable
		inner = inner.pastNils()
		inner.marked = inner.marked || inner.nilable
		parts, err = inner.appendParts(parts, depth+1)
	}
	return parts, err
}
