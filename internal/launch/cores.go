package launch

import (
	"fmt"
	"io/fs"
	"strings"

	"github.com/gprof-mpi/gprof-mpi/internal/host/cpuset"
)

// usableCores describes the cores on which this process may run. It is zero if they are not known.
type usableCores struct {
	bySocket map[string]int
	// wholeHost says that no taskset or cpuset keeps us from any CPU.
	wholeHost bool
}

// readUsableCores reads /proc and /sys below root.
func readUsableCores(root fs.FS) usableCores {
	read := func(path string) string {
		data, _ := fs.ReadFile(root, path)
		return strings.TrimSpace(string(data))
	}
	_, rest, _ := strings.Cut(read("proc/self/status"), "Cpus_allowed_list:")
	list, _, _ := strings.Cut(rest, "\n")
	allowed := cpuset.Set{}.Add(strings.TrimSpace(list))
	online := cpuset.Set{}.Add(read("sys/devices/system/cpu/online"))

	cores := usableCores{bySocket: map[string]int{}, wholeHost: online.Within(allowed)}
	counted := map[string]bool{}
	for cpu := range online {
		if !allowed[cpu] {
			continue
		}
		topology := fmt.Sprintf("sys/devices/system/cpu/cpu%d/topology/", cpu)
		siblings := read(topology + "thread_siblings_list")
		if siblings == "" {
			return usableCores{}
		}
		if !counted[siblings] {
			counted[siblings] = true
			cores.bySocket[read(topology+"physical_package_id")]++
		}
	}
	return cores
}

// places returns how many ranks can have so many cores each, all in one socket.
func (c usableCores) places(coresEach int) (ranks int) {
	for _, cores := range c.bySocket {
		ranks += cores / coresEach
	}
	return ranks
}

func (c usableCores) count() int { return c.places(1) }
