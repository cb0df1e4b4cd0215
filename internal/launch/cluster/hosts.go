package cluster

import (
	"cmp"
	"io"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gprof-mpi/gprof-mpi/internal/host/environ"
	"github.com/gprof-mpi/gprof-mpi/internal/host/slurm"
)

// host is an entry of a host file. Its settings, such as user= and port=, say how it is reached.
type host struct {
	name     string
	settings []string
}

// parseHosts reads the host files of Open MPI, Hydra, PBS and Grid Engine, and Open MPI's rank files.
func parseHosts(text string) (hosts []host) {
	for line := range strings.Lines(strings.TrimPrefix(text, "\ufeff")) {
		line, _, _ = strings.Cut(line, "#")
		if rest, ok := strings.CutPrefix(strings.TrimSpace(line), "rank "); ok {
			_, line, _ = strings.Cut(rest, "=")
		}
		fields := strings.Fields(line)
		if len(fields) == 0 {
			continue
		}
		h := host{name: fields[0]}
		if _, err := netip.ParseAddr(h.name); err != nil {
			h.name, _, _ = strings.Cut(h.name, ":")
		}
		for _, field := range fields[1:] {
			if name, _, _ := strings.Cut(field, "="); name == "user" || name == "username" || name == "port" {
				h.settings = append(h.settings, field)
			}
		}
		if h.name != "" && !strings.ContainsAny(h.name[:1], "^+-") { // left out, or relative to another list
			hosts = append(hosts, h)
		}
	}
	return hosts
}

// readHosts reads a host file. A pipe, as in -hostfile <(...), is left for the launcher, and so is not readable.
// A file that is not there has no hosts.
func readHosts(path string) (hosts []host, readable bool) {
	const maxFileSize = 16 << 20
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return nil, err != nil
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, true
	}
	defer f.Close()
	data, _ := io.ReadAll(io.LimitReader(f, maxFileSize))
	return parseHosts(string(data)), true
}

func isThisHost(name string) bool {
	own, _ := os.Hostname()
	short := func(name string) string { return strings.ToLower(strings.Split(name, ".")[0]) }
	if address, err := netip.ParseAddr(name); err == nil {
		return address.IsLoopback()
	}
	return name == "localhost" || strings.EqualFold(name, own) || (short(name) == name || short(own) == own) && short(name) == short(own)
}

// otherHosts returns the hosts other than this one that the launcher may use. If it may use some
// that cannot be named, known is false.
func (l *commandLine) otherHosts(env environ.List) (hosts []host, known bool) {
	known = true
	addFile := func(path string) {
		more, readable := readHosts(path)
		hosts = append(hosts, more...)
		known = known && readable
	}
	for _, o := range l.options {
		switch {
		case l.kind == srun: // it may take more hosts than those named
		case l.kind.hostLists[o.name]:
			hosts = append(hosts, parseHosts(strings.ReplaceAll(o.value(), ",", "\n"))...)
		case l.kind.hostFiles[o.name]:
			addFile(o.value())
		}
	}
	switch allocation := slurm.AllocationOf(env); {
	case hosts != nil || !known: // the options have settled it
	case allocation != nil && env.Get("SLURM_JOB_NUM_NODES") == "1" && env.Get("SLURMD_NODENAME") != "": // this is the only host
	case allocation != nil:
		hosts = hostsNamed(slurm.NewClient(env).Hosts(allocation.Hosts))
		known = hosts != nil
	case l.kind == srun:
		known = false
	case env.Get("LSB_MCPU_HOSTS") != "":
		for pair := range slices.Chunk(strings.Fields(env.Get("LSB_MCPU_HOSTS")), 2) {
			hosts = append(hosts, host{name: pair[0]})
		}
	default:
		for _, path := range l.defaultHostFiles(env) {
			addFile(path)
		}
	}
	seen := map[string]bool{}
	return slices.DeleteFunc(hosts, func(h host) bool {
		repeated := seen[h.name]
		seen[h.name] = true
		return repeated || isThisHost(h.name)
	}), known
}

// OpenMPIHasHostList reports whether a scheduler or a default host file gives the launcher at path its hosts and slots.
func OpenMPIHasHostList(path string, env environ.List) bool {
	if slurm.AllocationOf(env) != nil || env.Get("LSB_MCPU_HOSTS") != "" || env.Get("PBS_JOBID") != "" {
		return true
	}
	l := &commandLine{kind: openMPI, path: path}
	return slices.ContainsFunc(l.defaultHostFiles(env), func(file string) bool {
		hosts, readable := readHosts(file)
		return hosts != nil || !readable
	})
}

func (l *commandLine) defaultHostFiles(env environ.List) []string {
	if batch := cmp.Or(env.Get("PBS_NODEFILE"), env.Get("PE_HOSTFILE")); batch != "" {
		return []string{batch}
	}
	if l.kind == hydra {
		return []string{env.Get("HYDRA_HOST_FILE"), env.Get("I_MPI_HYDRA_HOST_FILE")}
	}
	path, _ := filepath.EvalSymlinks(l.path)
	etc := filepath.Join(path, "../../etc")
	return []string{
		l.mcaParameter("orte_default_hostfile"), env.Get("OMPI_MCA_orte_default_hostfile"), env.Get("PRTE_MCA_prte_default_hostfile"),
		etc + "/openmpi-default-hostfile", etc + "/prte-default-hostfile", "/etc/openmpi/openmpi-default-hostfile",
	}
}

func hostsNamed(names []string) (hosts []host) {
	for _, name := range names {
		hosts = append(hosts, host{name: name})
	}
	return hosts
}

func namesOf(hosts []host) (names []string) {
	for _, h := range hosts {
		names = append(names, h.name)
	}
	return names
}
