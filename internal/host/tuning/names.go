package tuning

import (
	"regexp"
	"strings"

	"github.com/gprof-mpi/gprof-mpi/internal/host/secrets"
)

// allowed lists the names that change performance, as regular expressions. A prefix that other software
// uses too, or that a launcher fills with its own data, is narrowed to the families that tune.
var allowed = []string{
	// Threads.
	`OMP_(NUM_THREADS|NUM_TEAMS|THREAD_LIMIT|TEAMS_THREAD_LIMIT|SCHEDULE|DYNAMIC|NESTED|MAX_ACTIVE_LEVELS|MAX_TASK_PRIORITY|PLACES|PROC_BIND)`,
	`OMP_(STACKSIZE|WAIT_POLICY|CANCELLATION|ALLOCATOR|DEFAULT_DEVICE|TARGET_OFFLOAD|TOOL)`,
	`(GOMP|KMP)_.+`,
	`(OPENBLAS|GOTO|MKL|MKL_DOMAIN|BLIS|NUMEXPR|NUMBA|JULIA)_NUM_THREADS`,
	`OPENBLAS_CORETYPE`, `MKL_(DYNAMIC|THREADING_LAYER|ENABLE_INSTRUCTIONS|CBWR)`, `BLIS_(JC|PC|IC|JR|IR)_NT`,
	// Memory.
	`MALLOC_.+`, `GLIBC_TUNABLES`,
	// Open MPI.
	`OMPI_MCA_(btl|bml|pml|mtl|coll|osc|part|io|fs|fbtl|fcoll|sharedfp|op|topo|mpi|mpool|rcache|smsc|accelerator|memory)(_.+)?`,
	`OMPI_MCA_opal_(common_ucx|common_ofi|cuda|leave_pinned|progress).*`,
	`(OMPI|PRTE)_MCA_(rmaps|hwloc)_(base|default)_(mapping|ranking|binding|mem_alloc)_policy`,
	// MPICH, Cray MPICH, MVAPICH and Intel MPI.
	`(MPIR_CVAR|MPICH|MV2|MVP)_.+`,
	`I_MPI_(ADJUST|ASYNC_PROGRESS|CBWR|COLL|EAGER|EXTRA_FILESYSTEM|FABRICS|INTRANODE|MALLOC|OFI|SHM|SPIN_COUNT|THREAD|TUNING|WAIT_MODE).*`,
	`I_MPI_(PIN|PIN_(CELL|DOMAIN|ORDER|PROCESSOR_LIST|PROCESSOR_EXCLUDE_LIST)|OFFLOAD|OFFLOAD_(MODE|IPC|RDMA))`,
	// Networks.
	`(UCX|UCC|NCCL|RCCL)_.+`,
	`FI_(PROVIDER|HMEM|MR|OFI|CXI|EFA|OPX|PSM[23]?|SHM|SOCKETS|TCP|UCX|UDP|VERBS|MLX|UNIVERSE_SIZE)(_.+)?`,
	// Files.
	`(ROMIO|HDF5)_.+`,
}

// excluded takes names out again. They are matched in upper case.
var excluded = []string{
	// What may be a secret, beyond the names that package secrets knows.
	`.*(KEY|TOKEN|SECRET|PASSW|PASSPHRASE|CREDENTIAL|AUTH|CERT|LICENSE|SIGNATURE).*`,
	// What names a job, a rank or an endpoint, and so changes from run to run.
	`.*_(ID|UUID|UID|PID|JOB|JOBID|HOSTID|SESSION|VNI|URI|URL|ENDPOINT|HOST|HOSTNAME|PORT|PORTS|ADDR|ADDRESS|COMM_WORLD)(_.*)?`,
	`.*_RANK`,
	// Where things are installed or written, and with what they are built.
	`.*_(DIR|DIRECTORY|PATH|ROOT|HOME|PREFIX|FILE|VERSION|INCLUDE|LIB|LIBS)`, `MPICH_(CC|CXX|FC|F77|F90)`,
	// What Open MPI's launcher, or a runtime for its child processes, sets by itself.
	`OMPI_MCA_MPI_OVERSUBSCRIBE`, `KMP_(INIT_AT_FORK|DUPLICATE_LIB_OK)`,
}

var (
	allowedName  = anyOf(allowed)
	excludedName = anyOf(excluded)
	plainName    = regexp.MustCompile(`^\w+$`)
)

func anyOf(patterns []string) *regexp.Regexp {
	return regexp.MustCompile(`^(?:` + strings.Join(patterns, "|") + `)$`)
}

func isRecorded(name string) bool {
	return len(name) <= longestName && allowedName.MatchString(name) && plainName.MatchString(name) &&
		!excludedName.MatchString(strings.ToUpper(name)) && !secrets.IsName(name)
}
