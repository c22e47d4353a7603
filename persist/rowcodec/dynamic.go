package rowcodec

import (
	"encoding/json"
	"errors"
	"reflect"
	"strings"
	"sync"
	"time"

	"github.com/worktable/worktable/persist/schema"
)

// A Dynamic is a type that a value of kind Any can have. Such a value is the type's Code, and then the
// bytes of Type in the plain layout.
type Dynamic struct {
	Code string // a byte for each slice and map, outermost first, and one for the type inside them
	Name string // as Go spells it
	Go   reflect.Type
	Type *schema.Type
	Elem *Dynamic // of a slice or map

	layout Layout
}

// The codes that are treated apart. The rest are in leaves.
const (
	sliceCode  = '['
	mapCode    = '{'
	anyCode    = '*' // only as an element
	boolCode   = 'b'
	stringCode = 's'
	int64Code  = 'l'
	floatCode  = 'd'
)

// leaves has the types without elements, by code. Codes are stored, so they never change.
var leaves = [128]*Dynamic{}

// AnySlice and AnyMap are []any and map[string]any.
var AnySlice, AnyMap *Dynamic

// composites has the slices and maps that have been met, by code, and known every type by its reflect.Type.
var composites, known sync.Map

func init() {
	of := func(kind schema.Kind) *schema.Type { return &schema.Type{Kind: kind} }
	pair := func(kind schema.Kind) *schema.Type { return &schema.Type{Kind: schema.Array, Len: 2, Elem: of(kind)} }
	addLeaf[any](anyCode, of(schema.Any))
	addLeaf[bool](boolCode, of(schema.Bool))
	addLeaf[string](stringCode, of(schema.String))
	addLeaf[int8]('c', of(schema.Int8))
	addLeaf[int16]('h', of(schema.Int16))
	addLeaf[int32]('i', of(schema.Int32))
	addLeaf[int64](int64Code, of(schema.Int64))
	addLeaf[int]('n', of(schema.Int64))
	addLeaf[uint8]('C', of(schema.Uint8))
	addLeaf[uint16]('H', of(schema.Uint16))
	addLeaf[uint32]('I', of(schema.Uint32))
	addLeaf[uint64]('L', of(schema.Uint64))
	addLeaf[uint]('N', of(schema.Uint64))
	addLeaf[uintptr]('P', of(schema.Uint64))
	addLeaf[float32]('f', of(schema.Float32))
	addLeaf[float64](floatCode, of(schema.Float64))
	addLeaf[complex64]('F', pair(schema.Float32))
	addLeaf[complex128]('D', pair(schema.Float64))
	addLeaf[time.Time]('t', of(schema.Time))
	addLeaf[time.Duration]('u', of(schema.Int64))
	addLeaf[json.Number]('j', of(schema.String))
	AnySlice, AnyMap = around(sliceCode, leaves[anyCode]), around(mapCode, leaves[anyCode])
}

func addLeaf[T any](code byte, typ *schema.Type) {
	goType := reflect.TypeFor[T]()
	leaves[code] = newDynamic(string(code), strings.Replace(goType.String(), "interface {}", "any", 1), goType, typ, nil)
	known.Store(goType, leaves[code])
}

func newDynamic(code, name string, goType reflect.Type, typ *schema.Type, elem *Dynamic) *Dynamic {
	layout, err := NewLayout(&schema.Table{Row: &schema.Type{Kind: schema.Struct, Fields: []schema.Field{{Name: name, Type: typ}}}})
	if err != nil {
		panic(err) // every such type is sound
	}
	return &Dynamic{Code: code, Name: name, Go: goType, Type: typ, Elem: elem, layout: layout}
}

// around returns a slice or a map of elem, or nil if elem is nil or nests too deeply.
func around(code byte, elem *Dynamic) *Dynamic {
	if elem == nil || len(elem.Code) > schema.MaxDepth {
		return nil
	}
	whole := string(code) + elem.Code
	if d, ok := composites.Load(whole); ok {
		return d.(*Dynamic)
	}
	var d *Dynamic
	switch {
	case code == mapCode:
		typ := &schema.Type{Kind: schema.Map, Key: leaves[stringCode].Type, Elem: elem.Type}
		d = newDynamic(whole, "map[string]"+elem.Name, reflect.MapOf(leaves[stringCode].Go, elem.Go), typ, elem)
	case elem.Type.Kind == schema.Uint8:
		d = newDynamic(whole, "[]byte", reflect.SliceOf(elem.Go), &schema.Type{Kind: schema.Bytes}, elem)
	default:
		d = newDynamic(whole, "[]"+elem.Name, reflect.SliceOf(elem.Go), &schema.Type{Kind: schema.Slice, Elem: elem.Type}, elem)
	}
	first, _ := composites.LoadOrStore(whole, d)
	known.Store(d.Go, first)
	return first.(*Dynamic)
}

// DynamicOf returns nil for a type that a value of kind Any cannot have.
func DynamicOf(goType reflect.Type) *Dynamic {
	switch d, ok := known.Load(goType); {
	case ok:
		return d.(*Dynamic)
	case goType.Name() != "":
	case goType.Kind() == reflect.Slice:
		return around(sliceCode, DynamicOf(goType.Elem()))
	case goType.Kind() == reflect.Map && goType.Key() == leaves[stringCode].Go:
		return around(mapCode, DynamicOf(goType.Elem()))
	}
	return nil
}

// longestName keeps the search for a name short.
const longestName = (schema.MaxDepth + 2) * len("map[string]")

// DynamicNamed returns the type with a Name, or nil.
func DynamicNamed(name string) *Dynamic {
	if len(name) > longestName {
		return nil
	}
	if elem, ok := strings.CutPrefix(name, "[]"); ok {
		return around(sliceCode, DynamicNamed(elem))
	}
	if elem, ok := strings.CutPrefix(name, "map[string]"); ok {
		return around(mapCode, DynamicNamed(elem))
	}
	for _, d := range leaves {
		if d != nil && (d.Name == name || name == "byte" && d.Type.Kind == schema.Uint8) {
			return d
		}
	}
	return nil
}

// cutDynamic splits the content of a value of kind Any. The type is nil if the content is damaged.
func cutDynamic(content string) (d *Dynamic, value string) {
	n := 0
	for n < len(content) && (content[n] == sliceCode || content[n] == mapCode) {
		n++
	}
	if n == len(content) || n > schema.MaxDepth || int(content[n]) >= len(leaves) || content[0] == anyCode {
		return nil, ""
	}
	d = leaves[content[n]]
	for i := n - 1; i >= 0; i-- {
		d = around(content[i], d)
	}
	return d, content[n+1:]
}

func (d *Dynamic) shape() *Shape { return d.layout.Row.Fields[0] }

// checkDynamic validates the content of a value of kind Any.
func checkDynamic(content string, depth int) error {
	if content == "" {
		return nil
	}
	d, value := cutDynamic(content)
	if d == nil {
		return errors.New("a value of type any has an unknown type")
	}
	n, err := d.shape().skip(value, depth)
	if err == nil && n != len(value) {
		err = errFrame
	}
	return err
}
