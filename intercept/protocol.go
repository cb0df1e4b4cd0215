//go:build linux

package intercept

import (
	"fmt"
	"hash/fnv"
	"os"

	"github.com/gprof-mpi/gprof-mpi/intercept/internal/layout"
)

// Address returns the abstract socket on which this node's collector listens
// when GPROF_MPI_OUTPUT is the absolute path dir. The collector of a launch adds a slash,
// the launch's tag if it has one, another slash and a hash.
func Address(dir string) string {
	h := fnv.New64a()
	h.Write([]byte(dir))
	return fmt.Sprintf("@gprof-mpi/%d/%x/%x", os.Geteuid(), layout.Magic(), h.Sum64())
}

// The messages that a collector receives, one byte each. It answers with the
// same byte, followed by any text that the user should see.
const (
	MessageHello = layout.MessageHello // carries the descriptor for Open, and then any of the process's memory
	MessageDone  = layout.MessageDone  // the sender has finalised or is exiting
	MessageAbort = layout.MessageAbort // the job is about to be killed
	MessageDrain = layout.MessageDrain // code is about to be unloaded: read the samples now
	MessageWake  = layout.MessageWake  // the same, because a ring is filling; it gets no answer
	MessageGPU   = layout.MessageGPU   // CUDA is starting: call AnswerGPU, and answer
	MessageSync  = layout.MessageSync  // answer when the result is written
)

// MessageBanner may be sent to a process that waits for the answer to MessageDone. It is
// followed by a byte with the descriptor 1 or 2, and by up to 2,046 bytes to write there.
const MessageBanner = layout.MessageBanner
