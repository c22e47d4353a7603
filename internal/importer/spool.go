package importer

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"
	"os"
)

// A spool is a temporary file of encoded rows. Each follows its line's number and its length, as two
// uint32.
type spool struct {
	file        *os.File
	out         *bufio.Writer
	rows, bytes int64
}

const (
	spoolHeader = 8
	spoolBuffer = 64 << 10
)

func newSpool() (*spool, error) {
	file, err := os.CreateTemp("", "worktable-import-")
	if err != nil {
		return nil, err
	}
	_ = os.Remove(file.Name()) // where the system allows this, even a kill leaves nothing behind
	return &spool{file: file, out: bufio.NewWriterSize(file, spoolBuffer)}, nil
}

// discard cannot lose anything, so it reports nothing.
func (s *spool) discard() {
	_ = s.file.Close()
	_ = os.Remove(s.file.Name())
}

func (s *spool) add(line uint32, row string) error {
	header := binary.LittleEndian.AppendUint32(s.out.AvailableBuffer(), line)
	_, _ = s.out.Write(binary.LittleEndian.AppendUint32(header, uint32(len(row)))) // the next write repeats an error
	_, err := s.out.WriteString(row)
	s.rows, s.bytes = s.rows+1, s.bytes+spoolHeader+int64(len(row))
	return err
}

// each reads the rows back in order. visit may change a row, which is good only during the call.
func (s *spool) each(visit func(line uint32, row []byte) error) error {
	if err := s.out.Flush(); err != nil {
		return err
	}
	in := bufio.NewReaderSize(io.NewSectionReader(s.file, 0, s.bytes), spoolBuffer)
	header, row := make([]byte, spoolHeader), []byte(nil)
	for range s.rows {
		_, err := io.ReadFull(in, header)
		if err == nil {
			row = append(row[:0], make([]byte, binary.LittleEndian.Uint32(header[4:]))...)
			_, err = io.ReadFull(in, row)
		}
		if err != nil {
			return fmt.Errorf("reading back %s: %w", s.file.Name(), err)
		}
		if err := visit(binary.LittleEndian.Uint32(header), row); err != nil {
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
	_, err := s.file.ReadAt(header, offset)
	if err == nil {
		row = make([]byte, binary.LittleEndian.Uint32(header[4:]))
		_, err = s.file.ReadAt(row, offset+spoolHeader)
	}
	if err != nil {
		return "", fmt.Errorf("reading back %s: %w", s.file.Name(), err)
	}
	return string(row), nil
}
