package collect

import (
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gprof-mpi/gprof-mpi/intercept"
)

// Sync returns when this node's collectors for the absolute path dir have written what they have.
// A tag that is not empty narrows that to the collectors of one launch. It waits a bounded time.
func Sync(dir, tag string) {
	addresses, prefix := []string{intercept.Address(dir)}, intercept.Address(dir)+"/"
	if tag != "" {
		addresses, prefix = nil, prefix+tag+"/"
	}
	sockets, _ := os.ReadFile("/proc/net/unix")
	for field := range strings.FieldsSeq(string(sockets)) {
		if strings.HasPrefix(field, prefix) && !slices.Contains(addresses, field) {
			addresses = append(addresses, field)
		}
	}
	var all sync.WaitGroup
	for _, address := range addresses {
		all.Go(func() { syncWith(address) })
	}
	all.Wait()
}

func syncWith(address string) {
	fd, err := unix.Socket(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, 0)
	if err != nil {
		return
	}
	if unix.Connect(fd, &unix.SockaddrUnix{Name: address}) != nil {
		unix.Close(fd)
		return
	}
	if c := newClient(fd); c != nil {
		defer c.file.Close()
		c.answer(intercept.MessageSync, "")
		if c.file.SetReadDeadline(time.Now().Add(syncTimeout+5*time.Second)) == nil {
			c.receive()
		}
	}
}
