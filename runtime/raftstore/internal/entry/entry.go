// Package entry turns commands into the data of Raft log entries, and back.
//
//	offset  size  content
//	0       4     CRC-32C of all that follows, little-endian
//	4       1     format version, 1
//	5       1     encoding: 1 JSON, 2 the program's own, 3 an expiry, 4 the cluster's identity
//	6             the command
package entry

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"

	"github.com/worktable/worktable/wal/errs"
)

// MaxCommand bounds the encoded size of a command, so that a batch of entries reaches a follower
// well within the transport's deadline.
const MaxCommand = 4 << 20

const (
	version    = 1
	headerSize = 6

	jsonEncoding     = 1
	ownEncoding      = 2
	expiryEncoding   = 3
	identityEncoding = 4
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// A Codec handles commands of type C. With both functions nil it uses JSON.
type Codec[C any] struct {
	Encode func(C) ([]byte, error)
	Decode func([]byte) (C, error)
}

// Seal returns the entry for a command. It also decodes it, since a committed entry that cannot be
// read would stop every node.
func (c Codec[C]) Seal(command C) ([]byte, error) {
	encode, encoding := c.Encode, byte(ownEncoding)
	if encode == nil {
		encode, encoding = encodeJSON[C], jsonEncoding
	}
	body, err := encode(command)
	if err != nil {
		return nil, fmt.Errorf("the command cannot be encoded: %w", err)
	}
	if len(body) > MaxCommand {
		return nil, fmt.Errorf("the command is %w: it has %d bytes, and the limit is %d", errs.ErrTooLarge, len(body), MaxCommand)
	}
	decoded, err := c.decode(encoding, body)
	if err != nil {
		return nil, fmt.Errorf("the command cannot be read back from its encoding: %w", err)
	}
	if encoding == jsonEncoding {
		if err := checkSurvived(command, decoded); err != nil {
			return nil, err
		}
	}
	return wrap(encoding, body), nil
}

func wrap(encoding byte, body []byte) []byte {
	data := append(make([]byte, 4, headerSize+len(body)), version, encoding)
	data = append(data, body...)
	binary.LittleEndian.PutUint32(data, crc32.Checksum(data[4:], castagnoli))
	return data
}

func check(data []byte) error {
	switch {
	case len(data) < headerSize || binary.LittleEndian.Uint32(data) != crc32.Checksum(data[4:], castagnoli):
		return fmt.Errorf("%w: wrong checksum", errs.ErrCorrupt)
	case data[4] != version:
		return fmt.Errorf("%w: it has format version %d, and this release reads version %d", errs.ErrSchema, data[4], version)
	}
	return nil
}

// Open returns the command in an entry. The error is an ErrCorrupt or an ErrSchema.
func (c Codec[C]) Open(data []byte) (command C, err error) {
	if err := check(data); err != nil {
		return command, err
	}
	if command, err = c.decode(data[5], data[headerSize:]); err != nil {
		err = fmt.Errorf("%w: its command does not fit this program's %T: %w", errs.ErrSchema, command, err)
	}
	return command, err
}

func (c Codec[C]) decode(encoding byte, body []byte) (command C, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("decoding panicked: %v", cause)
		}
	}()
	switch {
	case encoding == jsonEncoding:
		return decodeJSON[C](body)
	case encoding != ownEncoding:
		return command, fmt.Errorf("encoding %d is unknown", encoding)
	case c.Decode == nil:
		return command, errors.New("it was written with a Codec, so the node needs OpenWithCodec")
	}
	// The command may alias its bytes and be changed, while Raft still sends the entry to others.
	return c.Decode(bytes.Clone(body))
}
