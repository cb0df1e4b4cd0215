package profile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"sync"

	"github.com/fxamacker/cbor/v2"
	"github.com/klauspost/compress/flate"
)

// FormatVersion is the version of the files that this release writes, and the
// newest that it reads. Adding a field or a section does not change it.
const FormatVersion = 1

const (
	magic = "GPROFMPI"
	// A file's head is the magic, the version and a checksum of both.
	fileHeadSize = len(magic) + 8
	// A section's head is its tag, its length, the payload's checksum and a checksum of those.
	sectionHeadSize = 16
	// maxSection bounds a section after decompression.
	maxSection = 256 << 20
)

const (
	tagRun     = "RUN "
	tagNode    = "NODE"
	tagProcess = "PROC"
	tagTrace   = "TRAC"
	tagEnd     = "END "
)

// ErrNewer is the cause of the error for a result that needs a later release.
var ErrNewer = errors.New("written by a newer gprof-mpi")

var (
	errTruncated = errors.New("it is cut short")
	errChecksum  = errors.New("a checksum does not match")

	castagnoli = crc32.MakeTable(crc32.Castagnoli)
	// Paths and arguments are bytes, not necessarily UTF-8.
	encoding, _ = cbor.EncOptions{Time: cbor.TimeRFC3339NanoUTC, Sort: cbor.SortCanonical}.EncMode()
	decoding, _ = cbor.DecOptions{UTF8: cbor.UTF8DecodeInvalid, MaxArrayElements: 1 << 22}.DecMode()

	deflaters = sync.Pool{New: func() any {
		w, _ := flate.NewWriter(nil, flate.BestSpeed) // the level is valid
		return w
	}}
)

// appendChecksum appends the checksum of the last n bytes.
func appendChecksum(data []byte, n int) []byte {
	return binary.LittleEndian.AppendUint32(data, crc32.Checksum(data[len(data)-n:], castagnoli))
}

// endsInChecksum reports whether the last four bytes are the checksum of the others.
func endsInChecksum(head []byte) bool {
	n := len(head) - 4
	return crc32.Checksum(head[:n], castagnoli) == binary.LittleEndian.Uint32(head[n:])
}

func fileHead(version uint32) []byte {
	return appendChecksum(binary.LittleEndian.AppendUint32([]byte(magic), version), fileHeadSize-4)
}

type section struct {
	tag   string
	value any
}

// encodeFile returns a whole file: its head, the sections and the end mark.
func encodeFile(sections []section) ([]byte, error) {
	data := fileHead(FormatVersion)
	deflater := deflaters.Get().(*flate.Writer)
	defer deflaters.Put(deflater)
	var payload bytes.Buffer
	for _, s := range append(sections, section{tagEnd, nil}) {
		payload.Reset()
		deflater.Reset(&payload)
		if err := errors.Join(encoding.NewEncoder(deflater).Encode(s.value), deflater.Close()); err != nil {
			return nil, err
		}
		data = append(data, s.tag...)
		data = binary.LittleEndian.AppendUint32(data, uint32(payload.Len()))
		data = binary.LittleEndian.AppendUint32(data, crc32.Checksum(payload.Bytes(), castagnoli))
		data = append(appendChecksum(data, sectionHeadSize-4), payload.Bytes()...)
	}
	return data, nil
}

// decodeFile calls visit for each sound section, and returns the first problem.
// It goes on after a problem, so damage costs only the sections that it touches.
func decodeFile(data []byte, visit func(tag string, payload []byte) error) error {
	switch {
	case len(data) < fileHeadSize && bytes.HasPrefix([]byte(magic), data[:min(len(data), len(magic))]):
		return errTruncated
	case !bytes.HasPrefix(data, []byte(magic)):
		return errors.New("it is not a gprof-mpi file")
	case !endsInChecksum(data[:fileHeadSize]):
		return errChecksum
	}
	if version := binary.LittleEndian.Uint32(data[len(magic):]); version > FormatVersion {
		return fmt.Errorf("%w: its format is version %d, and this release reads up to %d", ErrNewer, version, FormatVersion)
	}
	var first error
	note := func(err error) {
		if first == nil {
			first = err
		}
	}
	for data = data[fileHeadSize:]; len(data) >= sectionHeadSize; {
		head := data[:sectionHeadSize]
		if !endsInChecksum(head) {
			note(errChecksum)
			data = data[1:] // search for the next head
			continue
		}
		tag, size := string(head[:4]), int64(binary.LittleEndian.Uint32(head[4:]))
		data = data[sectionHeadSize:]
		if size > int64(len(data)) {
			break
		}
		payload := data[:size]
		data = data[size:]
		switch {
		case tag == tagEnd:
			return first
		case crc32.Checksum(payload, castagnoli) != binary.LittleEndian.Uint32(head[8:]):
			note(errChecksum)
		default:
			note(visit(tag, payload))
		}
	}
	note(errTruncated)
	return first
}

// inflater decodes one section after another.
type inflater struct {
	source bytes.Reader
	flate  io.Reader
	plain  bytes.Buffer
}

// section decompresses and decodes a payload into value.
func (z *inflater) section(payload []byte, value any) error {
	z.source.Reset(payload)
	if z.flate == nil {
		z.flate = flate.NewReader(&z.source)
	} else if err := z.flate.(flate.Resetter).Reset(&z.source, nil); err != nil {
		return err
	}
	z.plain.Reset()
	if _, err := z.plain.ReadFrom(io.LimitReader(z.flate, maxSection)); err != nil {
		return err
	}
	return decoding.Unmarshal(z.plain.Bytes(), value)
}
