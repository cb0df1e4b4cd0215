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
	actionStoreLibrary = "store" // keep the library that comes in variables
	actionSetUpRank    = "enter" // print the shell code that profiles a rank
	actionSendFiles    = "send"  // send its files
	actionRemoveFiles  = "clean" // remove them, if they have arrived
)

// request travels as one argument of letters and digits, which no launcher or shell mangles. Other users can read it.
type request struct {
	Action string `cbor:"1,keyasint"`
	// Dir is the absolute path of the result, and Tags names launches. No tags stand for all.
	Dir  string   `cbor:"2,keyasint"`
	Tags []string `cbor:"3,keyasint,omitempty"`
	// Marker is a folder that the requesting host has just made in Dir, to keep the replies in. A host that sees it shares Dir.
	Marker   string   `cbor:"4,keyasint,omitempty"`
	Settings []string `cbor:"5,keyasint,omitempty"`
	// Build names the cache folder that the library is from.
	Build string `cbor:"6,keyasint,omitempty"`
	// Arrived holds the start of the checksum of each stream that has been stored.
	Arrived [][checksumPrefix]byte `cbor:"7,keyasint,omitempty"`
	// Cache is where the requesting host keeps the library. A rank may have no HOME by which to find it.
	Cache string `cbor:"8,keyasint,omitempty"`
}

// checksumPrefix is how many bytes of a stream's SHA-256 identify it.
const checksumPrefix = 8

// Paths are bytes, not necessarily UTF-8.
var decoding, _ = cbor.DecOptions{UTF8: cbor.UTF8DecodeInvalid}.DecMode()

func (r request) encode() string {
	data, _ := cbor.Marshal(r) // it holds only strings and bytes
	return "r" + base64.RawURLEncoding.EncodeToString(data)
}

func parseRequest(text string) (r request, err error) {
	data, err := base64.RawURLEncoding.DecodeString(text[min(len(text), 1):])
	if err != nil || decoding.Unmarshal(data, &r) != nil || !filepath.IsAbs(r.Dir) {
		return r, errors.New("that is no request; `gprof-mpi run` and `gprof-mpi fetch` start this command")
	}
	return r, nil
}

// Serve does on this host what a request asks. Shell code for a rank goes to descriptor 3, and any other reply to stderr.
func Serve(encodedRequest string, stderr io.Writer) error {
	r, err := parseRequest(encodedRequest)
	if err != nil {
		return err
	}
	var answer reply
	var files []string
	answer.Host, _ = os.Hostname()
	switch {
	case r.Action == actionSetUpRank && len(r.Tags) == 1:
		_, err := os.NewFile(3, "shell").WriteString(r.rankSetup())
		return err
	case r.Action == actionStoreLibrary && len(r.Tags) == 1:
		answer.Temporary, err = r.storeLibrary()
	case r.Action == actionSendFiles:
		files = r.filesToSend()
	case r.Action == actionRemoveFiles:
		r.removeArrivedFiles(answer)
	default:
		err = fmt.Errorf("its gprof-mpi cannot %q; put the same release on every host", r.Action)
	}
	if err != nil {
		answer.Problem = err.Error()
	}
	return sendStream(stderr, func(w io.Writer) error { return writeReply(w, answer, files) })
}
