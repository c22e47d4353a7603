package runtime

// A Codec stores the fields of type T that are tagged wt:"codec=name", where name is a package-level
// variable that holds the codec. It is called from many goroutines at once.
//
// A write decodes what it has encoded, and fails unless that equals the field. The zero value of T
// is stored without the codec. Equal values should have equal bytes.
type Codec[T any] interface {
	// Append appends the bytes of v to dst. It keeps neither.
	Append(dst []byte, v T) ([]byte, error)
	// Decode returns the value that Append wrote as src, which it may keep.
	Decode(src []byte) (T, error)
}
