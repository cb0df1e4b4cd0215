package ceilings

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

const sysCPUs = "/sys/devices/system/cpu"

// usableCPUs returns those that the calling thread may run on.
func usableCPUs() []int {
	var set unix.CPUSet
	if unix.SchedGetaffinity(0, &set) != nil {
		return nil
	}
	var cpus []int
	for cpu, count := 0, set.Count(); len(cpus) < count; cpu++ {
		if set.IsSet(cpu) {
			cpus = append(cpus, cpu)
		}
	}
	return cpus
}

// onePerCore drops the further hardware threads of each core. A CPU of unknown topology is a core.
func onePerCore(sys string, cpus []int) []int {
	var chosen []int
	seen := map[string]bool{}
	for _, cpu := range cpus {
		siblings := readSysfs(sys, fmt.Sprint("cpu", cpu), "topology/thread_siblings_list")
		if siblings == "" || !seen[siblings] {
			chosen = append(chosen, cpu)
		}
		seen[siblings] = true
	}
	return chosen
}

// cacheSizes returns the bytes in a CPU's second-level and last data caches.
func cacheSizes(sys string, cpu int) (second, last uint64) {
	caches, _ := filepath.Glob(filepath.Join(sys, fmt.Sprint("cpu", cpu), "cache/index*"))
	lastLevel := 0
	for _, cache := range caches {
		level, _ := strconv.Atoi(readSysfs(cache, "level"))
		kilobytes, err := strconv.ParseUint(strings.TrimSuffix(readSysfs(cache, "size"), "K"), 10, 32)
		if err != nil || readSysfs(cache, "type") == "Instruction" {
			continue
		}
		if level == 2 {
			second = kilobytes << 10
		}
		if level > lastLevel {
			lastLevel, last = level, kilobytes<<10
		}
	}
	return second, last
}

// readSysfs returns a sysfs file's text, or "" if there is none.
func readSysfs(path ...string) string {
	text, _ := os.ReadFile(filepath.Join(path...))
	return strings.TrimSpace(string(text))
}

// machineKind is the same on nodes that can share their ceilings.
func machineKind() string {
	var model string
	if cpuinfo, err := os.Open("/proc/cpuinfo"); err == nil {
		defer cpuinfo.Close()
		model = cpuModel(cpuinfo)
	}
	var info unix.Sysinfo_t
	_ = unix.Sysinfo(&info)
	// What the kernel reserves differs a little between twin nodes, and between boots.
	gigabytes := (uint64(info.Totalram)*uint64(info.Unit) + 1<<29) >> 30 //nolint:unconvert // 32 bits on some processors
	return fmt.Sprintf("%s%d CPUs, %d GB", model, len(usableCPUs()), gigabytes)
}

// cpuModel returns the lines that name the first processor. Hypervisors give many models one name,
// so the numbers count too.
func cpuModel(cpuinfo io.Reader) string {
	fields := []string{"vendor_id", "cpu family", "model", "model name", "stepping", "CPU implementer", "CPU variant", "CPU part"}
	var model strings.Builder
	for lines := bufio.NewScanner(cpuinfo); lines.Scan() && lines.Text() != ""; {
		if field, _, _ := strings.Cut(lines.Text(), ":"); slices.Contains(fields, strings.TrimSpace(field)) {
			model.WriteString(lines.Text() + "\n")
		}
	}
	return model.String()
}
