package collect

import (
	"fmt"
	"os"
	"runtime"
	"strings"
	"time"

	"github.com/shirou/gopsutil/v3/cpu"
	"github.com/shirou/gopsutil/v3/host"
	"github.com/shirou/gopsutil/v3/mem"
	"github.com/shirou/gopsutil/v3/process"

	"github.com/gprof-mpi/gprof-mpi/profile"
)

// hostFacts leaves out whatever the machine will not tell.
func hostFacts() profile.Host {
	h := profile.Host{Architecture: runtime.GOARCH}
	h.Name, _ = os.Hostname()
	h.Kernel, _ = host.KernelVersion()
	release, _ := os.ReadFile("/etc/os-release")
	if h.OS = systemName(string(release)); h.OS == "" {
		platform, _, version, _ := host.PlatformInformation() // it can start a dozen processes
		h.OS = strings.TrimSpace(platform + " " + version)
	}
	if infos, _ := cpu.Info(); len(infos) > 0 {
		h.CPUModel = infos[0].ModelName
	}
	h.PhysicalCores, _ = cpu.Counts(false)
	h.LogicalCPUs, _ = cpu.Counts(true)
	if memory, err := mem.VirtualMemory(); err == nil {
		h.MemoryBytes = memory.Total
	}
	return h
}

// systemName returns the name and version in the text of os-release(5), such as "debian 12".
func systemName(release string) string {
	values := map[string]string{}
	for line := range strings.Lines(release) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		values[name] = strings.Trim(value, `"'`)
	}
	return strings.TrimSpace(values["ID"] + " " + values["VERSION_ID"])
}

// commandLine does without gopsutil, which drops trailing empty arguments.
func commandLine(pid int) []string {
	data, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
	return strings.Split(strings.TrimSuffix(string(data), "\x00"), "\x00")
}

// procField scans the value of a "label: value" line of a file in /proc.
func procField(text, label string, value any) bool {
	_, rest, found := strings.Cut(text, "\n"+label)
	_, err := fmt.Sscan(strings.TrimLeft(rest, " \t:"), value)
	return found && err == nil
}

// usageOf returns nil for a process that has exited.
func usageOf(p *process.Process) *profile.Usage {
	times, err := p.Times()
	// gopsutil v3 does not give the high-water mark.
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.Pid))
	var peak uint64
	if err != nil || !procField(string(status), "VmHWM", &peak) {
		return nil
	}
	return &profile.Usage{
		User:            time.Duration(times.User * float64(time.Second)),
		System:          time.Duration(times.System * float64(time.Second)),
		PeakMemoryBytes: peak * 1024,
	}
}
