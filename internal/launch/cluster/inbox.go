package cluster

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"errors"
	"hash"
	"io"
	"os"
	"strings"
	"sync"
)

// inbox sorts the output of one launch into the hosts' streams. It keeps them in files, since there may be thousands.
type inbox struct {
	dir string
	// heard is called for each record, and whole for each stream that has come without damage.
	heard func()
	whole func(stream io.Reader, sum []byte) error

	mutex   sync.Mutex
	streams map[string]*stream
	answers int
	problem error
	// chatter is the start of what else was printed, and unreachable any line in which ssh gives a host up.
	chatter     []string
	unreachable string
}

type stream struct {
	file   *os.File
	buffer *bufio.Writer
	sum    hash.Hash
}

func (s *stream) discard() {
	s.file.Close()
	os.Remove(s.file.Name())
}

// read may be called for several outputs at once.
func (b *inbox) read(from io.Reader) {
	for lines := bufio.NewReaderSize(from, 64<<10); ; {
		line, err := lines.ReadSlice('\n')
		b.take(line)
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return
		}
	}
}

func (b *inbox) take(line []byte) {
	const mostChatter = 3
	b.mutex.Lock()
	defer b.mutex.Unlock()
	r, ok := parseRecord(line)
	if bytes.HasPrefix(line, []byte("ssh: ")) {
		b.unreachable = strings.TrimSpace(string(line))
		b.heard()
	}
	if !ok {
		if text := strings.Trim(string(line), "-=* \t\r\n"); text != "" && len(b.chatter) < mostChatter && !strings.Contains(text, mark) {
			b.chatter = append(b.chatter, text)
		}
		return
	}
	b.heard()
	if err := b.add(r); err != nil && b.problem == nil {
		b.problem = err
	}
}

func (b *inbox) add(r record) error {
	s := b.streams[r.sender]
	if s == nil {
		file, err := os.CreateTemp(b.dir, "stream-")
		if err != nil {
			return err
		}
		s = &stream{file, bufio.NewWriter(file), sha256.New()}
		b.streams[r.sender] = s
	}
	if r.kind == kindData {
		s.sum.Write(r.data)
		_, err := s.buffer.Write(r.data)
		return err
	}
	delete(b.streams, r.sender)
	defer s.discard()
	if !bytes.Equal(s.sum.Sum(nil), r.data) {
		return errors.New("the launcher garbled a host's answer")
	}
	if err := s.buffer.Flush(); err != nil {
		return err
	}
	b.answers++
	return b.whole(io.NewSectionReader(s.file, 0, 1<<62), r.data)
}

// close returns the first problem.
func (b *inbox) close() error {
	for _, s := range b.streams {
		if s.discard(); b.problem == nil {
			b.problem = errors.New("a host's answer was cut short")
		}
	}
	return b.problem
}
