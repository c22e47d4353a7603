package engines

import "encoding/binary"

// The key-value engines hold a table as three sets of keys:
//
//	ID        -> the other fields
//	Ref       -> ID
//	Group, ID -> nothing
//
// Numbers in keys are big-endian, so that byte order is numeric order.

func appendNumber(key []byte, n uint64) []byte { return binary.BigEndian.AppendUint64(key, n) }

func appendGroupKey(key []byte, item *Item) []byte {
	return appendNumber(appendNumber(key, item.Group), item.ID)
}

// lastNumber reads the number that a key or value ends with.
func lastNumber(bytes []byte) uint64 { return binary.BigEndian.Uint64(bytes[len(bytes)-8:]) }

func appendValue(value []byte, item *Item) []byte {
	for _, n := range [...]uint64{item.Group, item.Price, item.Stock, uint64(len(item.Ref))} {
		value = binary.AppendUvarint(value, n)
	}
	return append(append(value, item.Ref...), item.Note...)
}

// decodeValue copies the strings out, in one allocation, since the engine only lends the value.
func decodeValue(id uint64, value []byte) Item {
	var numbers [4]uint64
	for i := range numbers {
		n, size := binary.Uvarint(value)
		numbers[i], value = n, value[size:]
	}
	text, refBytes := string(value), numbers[3]
	return Item{ID: id, Group: numbers[0], Price: numbers[1], Stock: numbers[2], Ref: text[:refBytes], Note: text[refBytes:]}
}

// readErrors keeps the first error of a store's reads for Close to report. One goroutine reads at a time.
type readErrors struct{ first error }

func (r *readErrors) ok(err error) bool {
	if r.first == nil {
		r.first = err
	}
	return err == nil
}
