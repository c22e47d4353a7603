// Package terms has a type that is stored as JSON and a protobuf message, as the next release has them.
package terms

type Terms struct{ Amount, Bonus int32 }

// A Stamp is a message in the manner of gogo/protobuf, which also writes the fields that are zero.
type Stamp struct {
	Office, Desk uint8
	Kind         interface{ isKind() } // a oneof, which is never set
}

func (*Stamp) ProtoMessage() {}

func (s *Stamp) Marshal() ([]byte, error) { return []byte{1 << 3, s.Office, 2 << 3, s.Desk}, nil }

func (s *Stamp) Unmarshal(data []byte) error {
	if len(data) >= 2 {
		s.Office = data[1]
	}
	if len(data) >= 4 {
		s.Desk = data[3]
	}
	return nil
}
