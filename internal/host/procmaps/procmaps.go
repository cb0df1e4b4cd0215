// Package procmaps reads the kernel's list of what a process has mapped.
package procmaps

import (
	"fmt"
	"iter"
	"os"
	"strconv"
	"strings"
)

// Mapping is a line of /proc/PID/maps.
type Mapping struct {
	Start, End, Offset, Inode uint64
	// Permissions are as in "r-xp".
	Permissions, Device string
	// Path is a file, a name such as "[vdso]", or empty.
	Path string
}

// Read returns the list of a process, which is empty if the process is gone.
func Read(pid int) string {
	list, _ := os.ReadFile(fmt.Sprintf("/proc/%d/maps", pid))
	return string(list)
}

// Parse yields the mappings of a list in its order, and passes over lines that are cut short or have no extent.
func Parse(list string) iter.Seq[Mapping] {
	return func(yield func(Mapping) bool) {
		for line := range strings.Lines(list) {
			rest := strings.TrimSuffix(line, "\n")
			upTo := func(separator string) (field string) {
				field, rest, _ = strings.Cut(rest, separator)
				return field
			}
			m := Mapping{Start: hex(upTo("-")), End: hex(upTo(" ")), Permissions: upTo(" "), Offset: hex(upTo(" ")), Device: upTo(" ")}
			inode, err := strconv.ParseUint(upTo(" "), 10, 64)
			m.Inode = inode
			m.Path = strings.TrimLeft(rest, " ")
			if err == nil && m.Start < m.End && !yield(m) {
				return
			}
		}
	}
}

func hex(s string) uint64 {
	n, _ := strconv.ParseUint(s, 16, 64)
	return n
}
