// Package nonce stores values as an encrypting program does: in other bytes at every write.
package nonce

import (
	"crypto/rand"
	"strings"
)

// A Secret does so through its marshalers.
type Secret struct{ Text string }

func (s Secret) MarshalText() ([]byte, error) { return Codec{}.Append(nil, s.Text) }

func (s *Secret) UnmarshalText(data []byte) (err error) {
	s.Text, err = Codec{}.Decode(data)
	return err
}

// A Codec does so for a string.
type Codec struct{}

func (Codec) Append(dst []byte, text string) ([]byte, error) {
	return append(dst, rand.Text()+" "+text...), nil
}

func (Codec) Decode(src []byte) (string, error) {
	_, text, _ := strings.Cut(string(src), " ")
	return text, nil
}
