package cluster

import (
	"archive/tar"
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/fxamacker/cbor/v2"
)

// reply is the first entry of the tar archive with which a host answers.
type reply struct {
	Host    string `cbor:"1,keyasint"`
	Problem string `cbor:"2,keyasint,omitempty"`
	// Temporary says that the library is kept for this launch only.
	Temporary bool `cbor:"3,keyasint,omitempty"`
}

// writeReply writes an archive that depends on nothing but the answer and the files' names and content.
func writeReply(to io.Writer, answer reply, files []string) error {
	archive := tar.NewWriter(to)
	add := func(name string, data []byte) error {
		if err := archive.WriteHeader(&tar.Header{Name: name, Size: int64(len(data))}); err != nil {
			return err
		}
		_, err := archive.Write(data)
		return err
	}
	head, err := cbor.Marshal(answer)
	if err := errors.Join(err, add("reply", head)); err != nil {
		return err
	}
	for _, path := range files {
		data, err := os.ReadFile(path)
		if err == nil {
			err = add(filepath.Base(path), data)
		}
		if err != nil {
			return err
		}
	}
	return archive.Close()
}

// readReply reads what writeReply wrote, and calls keep for each file.
func readReply(from io.Reader, keep func(name string, data []byte) error) (answer reply, err error) {
	archive := tar.NewReader(from)
	for first := true; ; first = false {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) && !first {
			return answer, nil
		} else if err != nil {
			return answer, err
		}
		data, err := io.ReadAll(archive)
		switch {
		case err != nil:
		case first:
			err = decoding.Unmarshal(data, &answer)
		case isResultFile(header.Name):
			err = keep(header.Name, data)
		}
		if err != nil {
			return answer, err
		}
	}
}
