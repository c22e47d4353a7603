package importer

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"
	"os"
)

// A temporary is a file that goes when the import ends.
type temporary struct{ *os.File }

func newTemporary() (temporary, error) {
	file, err := os.CreateTemp("", "worktable-import-")
	if err == nil {
		_ = os.Remove(file.Name()) // where the system allows this, even a kill leaves nothing behind
	}
	return temporary{file}, err
}

// discard cannot lose anything, so it reports nothing.
func (t temporary) discard() {
	_ = t.Close()
	_ = os.Remove(t.Name())
}

// A spool is a temporary file of encoded rows. Each follows its line's number and its length, as two
// uint32.
type spool struct {
	temporary
	out         *bufio.Writer
	rows, bytes int64
}

const (
	spoolHeader = 8
	spoolBuffer = 64 << 10
)

func newSpool() (*spool, error) {
	file, err := newTemporary()
	return &spool{temporary: file, out: bufio.NewWriterSize(file, spoolBuffer)}, err
}

func (s *spool) add(line uint32, row string) error {
	header := binary.LittleEndian.AppendUint32(s.out.AvailableBuffer(), line)
	_, _ = s.out.Write(binary.LittleEndian.AppendUint32(header, uint32(len(row)))) // the next write repeats an error
	_, err := s.out.WriteString(row)
	s.rows, s.bytes = s.rows+1, s.bytes+spoolHeader+int64(len(row))
	return err
}

// each reads the rows back in order. visit may change a row, which is good only during the call.
func (s *spool) each(visit func(p place, row []byte) error) error {
	if err := s.out.Flush(); err != nil {
		return err
	}
	in := bufio.NewReaderSize(io.NewSectionReader(s.File, 0, s.bytes), spoolBuffer)
	header, row := make([]byte, spoolHeader), []byte(nil)
	for i := range uint32(s.rows) {
		_, err := io.ReadFull(in, header)
		if err == nil {
			row = append(row[:0], make([]byte, binary.LittleEndian.Uint32(header[4:]))...)
			_, err = io.ReadFull(in, row)
		}
		if err != nil {
			return fmt.Errorf("reading back %s: %w", s.Name(), err)
		}
		if err := visit(place{i + 1, binary.LittleEndian.Uint32(header)}, row); err != nil {
			return err
		}
	}
	return nil
}

// at returns the row that was added when the spool had so many bytes.
func (s *spool) at(offset int64) (string, error) {
	if err := s.out.Flush(); err != nil {
		return "", err
	}
	header, row := make([]byte, spoolHeader), []byte(nil)
	_, err := s.ReadAt(header, offset)
	if err == nil {
		row = make([]byte, binary.LittleEndian.Uint32(header[4:]))
		_, err = s.ReadAt(row, offset+spoolHeader)
	}
	if err != nil {
		return "", fmt.Errorf("reading back %s: %w", s.Name(), err)
	}
	return string(row), nil
}
