// Package rankenv learns from a process's environment where a launcher has put it.
package rankenv

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/shirou/gopsutil/v3/process"

	"github.com/gprof-mpi/gprof-mpi/internal/host/environ"
	"github.com/gprof-mpi/gprof-mpi/internal/host/mpilib"
	"github.com/gprof-mpi/gprof-mpi/internal/settings"
)

// Placement is a process's place in a launch.
type Placement struct {
	Rank int
	// Size is 0 if no launcher started the process, or it does not say.
	Size int
	// Launch is equal for all processes of a launch, on every node, and empty
	// without a launcher. It is a hash, because some of its sources are keys.
	Launch string
	// Tag is equal for all worlds that one call of a launcher starts, if gprof-mpi saw that call. Otherwise it is Launch.
	Tag string
	// Family is the launcher's, if that is known.
	Family mpilib.Family
}

var validTag = regexp.MustCompile(`^[0-9a-f]{12}$`)

// IsTag reports whether text has the form of a Tag.
func IsTag(text string) bool { return validTag.MatchString(text) }

// launcher names the variables of one kind of launcher.
type launcher struct {
	rank, size string
	identity   []string
	family     mpilib.Family
	hydra      bool
}

// The innermost launcher comes first: mpirun's ranks inherit Slurm's variables.
var launchers = []launcher{
	{rank: "OMPI_COMM_WORLD_RANK", size: "OMPI_COMM_WORLD_SIZE", family: mpilib.OpenMPI,
		identity: []string{"PMIX_NAMESPACE", "OMPI_MCA_orte_precondition_transports"}},
	{rank: "PMI_RANK", size: "PMI_SIZE", hydra: true,
		identity: []string{"PMI_SPAWNED", "PMI_JOBID", "FLUX_JOB_ID", "SLURM_JOB_ID", "SLURM_STEP_ID"}},
	{rank: "SLURM_PROCID", size: "SLURM_STEP_NUM_TASKS", identity: []string{"SLURM_JOB_ID", "SLURM_STEP_ID"}},
	{rank: "PALS_RANKID", identity: []string{"PALS_APID"}},
	{rank: "PMIX_RANK", identity: []string{"PMIX_NAMESPACE"}},
}

// Of returns the placement of the live process pid, whose environment is env.
func Of(pid int, env environ.List) Placement {
	tag := validTag.FindString(env.Get(settings.LaunchTag.Name))
	for _, l := range launchers {
		rank, err := strconv.Atoi(env.Get(l.rank))
		size, _ := strconv.Atoi(env.Get(l.size))
		if err != nil || rank < 0 || l.size != "" && rank >= size {
			continue
		}
		identity := []string{l.rank}
		for _, name := range l.identity {
			identity = append(identity, env.Get(name))
		}
		// Hydra's proxies may each be a Slurm step of their own.
		if uuid := env.Get("I_MPI_HYDRA_UUID"); l.hydra && uuid != "" {
			identity = []string{uuid, env.Get("PMI_SPAWNED")}
			l.family = mpilib.MPICH
		} else if l.hydra {
			if proxy := hydraProxy(pid); proxy != nil {
				identity = proxy
				l.family = mpilib.MPICH
			}
		}
		// Launchers reuse their identities, and Slurm keeps a job's when it runs it again.
		sum := sha256.Sum256([]byte(strings.Join(append(identity, tag, env.Get("SLURM_RESTART_COUNT")), "\x00")))
		launch := fmt.Sprintf("%x", sum[:6])
		return Placement{Rank: rank, Size: size, Launch: launch, Tag: cmp.Or(tag, launch), Family: l.family}
	}
	return Placement{Tag: tag}
}

// hydraProxy returns the arguments that all proxies of one MPICH launch share.
// MPICH puts nothing of the kind in the environment.
func hydraProxy(pid int) []string {
	p := &process.Process{Pid: int32(pid)}
	for range 16 {
		parent, err := p.Ppid()
		if err != nil || parent <= 1 {
			break
		}
		p = &process.Process{Pid: parent}
		args, _ := p.CmdlineSlice()
		value := func(flag string) string {
			if i := slices.Index(args, flag); i >= 0 && i+1 < len(args) {
				return args[i+1]
			}
			return ""
		}
		if port := value("--control-port"); port != "" {
			return []string{port, value("--pgid")}
		}
	}
	return nil
}
