package cluster

import (
	"bufio"
	"bytes"
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"io"
	"slices"
)

// Hosts answer on the stderr of a launch, which launchers carry through a pipe. They mix the hosts' output in pieces
// of 1,024 bytes or a multiple, so every record is a line of one length that divides that:
// the mark, the sender, the kind, the data in base64, dots to fill it up, and a newline.
const (
	recordSize     = 512
	recordMark     = "@gprof-mpi@"
	senderSize     = 12
	recordHeadSize = len(recordMark) + senderSize + 1
	recordDataSize = (recordSize - recordHeadSize - 1) / 4 * 3

	kindData = 'd'
	// kindEnd carries the SHA-256 of all data.
	kindEnd = 'e'
)

// sendStream sends as records what write writes, and then its checksum.
func sendStream(to io.Writer, write func(io.Writer) error) error {
	s := sender{to, rand.Text()[:senderSize]}
	buffer := bufio.NewWriterSize(s, recordDataSize)
	sum := sha256.New()
	if err := cmp.Or(write(io.MultiWriter(buffer, sum)), buffer.Flush()); err != nil {
		return err
	}
	return s.writeRecord(kindEnd, sum.Sum(nil))
}

type sender struct {
	to io.Writer
	id string
}

func (s sender) writeRecord(kind byte, data []byte) error {
	line := base64.RawStdEncoding.AppendEncode(append([]byte(recordMark+s.id), kind), data)
	line = append(line, bytes.Repeat([]byte("."), recordSize-1-len(line))...)
	_, err := s.to.Write(append(line, '\n'))
	return err
}

func (s sender) Write(data []byte) (int, error) {
	for part := range slices.Chunk(data, recordDataSize) {
		if err := s.writeRecord(kindData, part); err != nil {
			return 0, err
		}
	}
	return len(data), nil
}

type record struct {
	sender string
	kind   byte
	data   []byte
}

// parseRecord finds a record in a line, behind whatever label a launcher has given that.
func parseRecord(line []byte) (record, bool) {
	start := bytes.Index(line, []byte(recordMark))
	if start < 0 || len(line)-start < recordSize-1 {
		return record{}, false
	}
	line = line[start : start+recordSize-1]
	r := record{sender: string(line[len(recordMark) : recordHeadSize-1]), kind: line[recordHeadSize-1]}
	var err error
	r.data, err = base64.RawStdEncoding.AppendDecode(nil, bytes.TrimRight(line[recordHeadSize:], "."))
	return r, err == nil && slices.Contains([]byte{kindData, kindEnd}, r.kind)
}
