// Package terms has a type that is stored as JSON and a protobuf message, as one release has them.
package terms

type Terms struct{ Amount int32 }

// A Stamp is a message in the manner of gogo/protobuf, which also writes the fields that are zero.
type Stamp struct {
	Office uint8
	Kind   interface{ isKind() } // a oneof, which is never set
}

func (*Stamp) ProtoMessage() {}

func (s *Stamp) Marshal() ([]byte, error) { return []byte{1 << 3, s.Office}, nil }

func (s *Stamp) Unmarshal(data []byte) error {
	if len(data) >= 2 {
		s.Office = data[1]
	}
	return nil
}
