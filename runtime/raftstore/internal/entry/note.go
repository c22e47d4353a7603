package entry

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"hash/crc32"

	"github.com/worktable/worktable/wal/errs"
)

// A Note travels beside a command, in the extensions of its log entry: a CRC-32C, and then JSON.
// Nodes that know nothing of notes pass them on and ignore them.
type Note struct {
	// Ticket lets the node that has forwarded the command know it again.
	Ticket uint64 `json:"ticket,omitempty"`
	// Offsets has the proposer's zone offset at each Unix second that the program's Codec decodes as local time.
	Offsets map[int64]int `json:"offsets,omitempty"`
}

// Bytes returns nil for an empty note.
func (n Note) Bytes() []byte {
	if n.Ticket == 0 && len(n.Offsets) == 0 {
		return nil
	}
	body, _ := json.Marshal(n) // it has only integers
	return append(binary.LittleEndian.AppendUint32(nil, crc32.Checksum(body, castagnoli)), body...)
}

// ReadNote undoes Bytes. The error is an ErrCorrupt.
func ReadNote(data []byte) (Note, error) {
	if len(data) == 0 {
		return Note{}, nil
	}
	var n Note
	if len(data) < 4 || binary.LittleEndian.Uint32(data) != crc32.Checksum(data[4:], castagnoli) || json.Unmarshal(data[4:], &n) != nil {
		return Note{}, fmt.Errorf("%w: the note beside the command is damaged", errs.ErrCorrupt)
	}
	return n, nil
}
