package entry

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"hash/crc32"

	"github.com/worktable/worktable/wal/errs"
)

// A Note travels beside a command, in the extensions of its log entry: a CRC-32C, programTag, Build and
// Rules, and then the other fields as JSON, if any is set. Formats 1 and 2 have only the checksum and the JSON.
type Note struct {
	// Build and Rules tell which program the leader ran when it took the entry. They are 0 in formats 1 and 2.
	Build uint64 `json:"-"`
	Rules uint64 `json:"-"`
	// Ticket lets the node that has forwarded the command know it again.
	Ticket uint64 `json:"ticket,omitempty"`
	// Offsets has the proposer's zone offset at each Unix second that the program's Codec decodes as local time.
	Offsets map[int64]int `json:"offsets,omitempty"`
	// Zones has a word of package zones for each time in a named zone, by its path in the command.
	Zones map[string]int32 `json:"zones,omitempty"`
}

const (
	programTag  = 3
	programSize = 1 + 8 + 8
)

// Bytes returns the extensions of an entry.
func (n Note) Bytes() []byte {
	data := append(make([]byte, 4, 4+programSize), programTag)
	data = binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(data, n.Build), n.Rules)
	if n.Ticket != 0 || len(n.Offsets)+len(n.Zones) > 0 {
		rest, _ := json.Marshal(n) // it has only integers and strings
		data = append(data, rest...)
	}
	binary.LittleEndian.PutUint32(data, crc32.Checksum(data[4:], castagnoli))
	return data
}

var errDamagedNote = fmt.Errorf("%w: the note beside the command is damaged", errs.ErrCorrupt)

// ReadNote undoes Bytes. The error is an ErrCorrupt.
func ReadNote(data []byte) (n Note, err error) {
	if len(data) == 0 {
		return n, nil
	}
	if len(data) < 4 || binary.LittleEndian.Uint32(data) != crc32.Checksum(data[4:], castagnoli) {
		return n, errDamagedNote
	}
	if data = data[4:]; len(data) >= programSize && data[0] == programTag {
		n.Build, n.Rules, data = binary.LittleEndian.Uint64(data[1:]), binary.LittleEndian.Uint64(data[9:]), data[programSize:]
	}
	if len(data) == 0 {
		return n, nil
	}
	whole := n // a copy, so that a note without JSON stays off the heap
	if json.Unmarshal(data, &whole) != nil {
		return Note{}, errDamagedNote
	}
	return whole, nil
}
