package cluster

import (
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/fxamacker/cbor/v2"
)

// What a host can be asked to do.
const (
	doStore = "store" // keep the library that comes as a parcel
	doEnter = "enter" // print the shell code that profiles a rank
	doSend  = "send"  // send its files
	doClean = "clean" // remove them, if they have arrived
)

// request travels as one argument of letters and digits, which no launcher or shell mangles. Other users can read it.
type request struct {
	Do string `cbor:"1,keyasint"`
	// Dir is the absolute path of the result, and Tags names launches. No tags stand for all.
	Dir  string   `cbor:"2,keyasint"`
	Tags []string `cbor:"3,keyasint,omitempty"`
	// Marker is a name that the asker has just made in Dir. A host that sees it shares the folder.
	Marker   string   `cbor:"4,keyasint,omitempty"`
	Settings []string `cbor:"5,keyasint,omitempty"`
	// Build names the cache folder that the library is from.
	Build string `cbor:"6,keyasint,omitempty"`
	// Arrived holds the start of the checksum of each stream that has been stored.
	Arrived [][sumPrefix]byte `cbor:"7,keyasint,omitempty"`
	// Cache is where the asker keeps the library. A rank may have no HOME by which to find it.
	Cache string `cbor:"8,keyasint,omitempty"`
}

const sumPrefix = 8

// reply is the first entry of the tar archive with which a host answers.
type reply struct {
	Host    string `cbor:"1,keyasint"`
	Problem string `cbor:"2,keyasint,omitempty"`
	// Passing says that the library is kept for this launch only.
	Passing bool `cbor:"3,keyasint,omitempty"`
}

// Paths are bytes, not necessarily UTF-8.
var decoding, _ = cbor.DecOptions{UTF8: cbor.UTF8DecodeInvalid}.DecMode()

func (r request) token() string {
	data, _ := cbor.Marshal(r) // it holds only strings and bytes
	return "r" + base64.RawURLEncoding.EncodeToString(data)
}

func parseRequest(token string) (r request, err error) {
	data, err := base64.RawURLEncoding.DecodeString(token[min(len(token), 1):])
	if err != nil || decoding.Unmarshal(data, &r) != nil || !filepath.IsAbs(r.Dir) {
		return r, errors.New("that is no request; `gprof-mpi run` and `gprof-mpi fetch` start this command")
	}
	return r, nil
}

// Serve does on this host what a request asks.
func Serve(token string, stderr io.Writer) error {
	r, err := parseRequest(token)
	if err != nil {
		return err
	}
	var answer reply
	var files []string
	answer.Host, _ = os.Hostname()
	switch {
	case r.Do == doEnter && len(r.Tags) == 1:
		_, err := os.NewFile(3, "shell").WriteString(r.enter())
		return err
	case r.Do == doStore && len(r.Tags) == 1:
		answer.Passing, err = r.store()
	case r.Do == doSend:
		files = r.offer()
	case r.Do == doClean:
		r.clean(answer)
	default:
		err = fmt.Errorf("its gprof-mpi cannot %q; put the same release on every host", r.Do)
	}
	if err != nil {
		answer.Problem = err.Error()
	}
	s := newSender(stderr)
	if err := pack(s, answer, files); err != nil {
		return err
	}
	return s.Close()
}
