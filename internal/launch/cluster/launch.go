// Package cluster gets the library and the settings to the hosts of a job, and their files back, through
// the job's own launcher. It opens no port. docs/internals/clusters.md describes the ways.
//
// Where the launcher runs, Prepare reads its command line (commandline.go, launchers.go, hosts.go) and
// rewrites it (rewrite.go). Begin sends the library ahead (library.go), and Finish fetches the files (fetch.go).
// Both run `gprof-mpi node` on the other hosts (remote.go). There, Serve does what the request asks (request.go,
// rank_setup.go, host_files.go), and prints a reply (reply.go) as records (records.go, receiver.go).
package cluster

import (
	"context"
	"crypto/rand"
	"debug/elf"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gprof-mpi/gprof-mpi/internal/host/environ"
	"github.com/gprof-mpi/gprof-mpi/internal/host/mpilib"
	"github.com/gprof-mpi/gprof-mpi/internal/host/secrets"
	"github.com/gprof-mpi/gprof-mpi/internal/host/slurm"
	"github.com/gprof-mpi/gprof-mpi/internal/settings"
	"github.com/gprof-mpi/gprof-mpi/profile"
)

// Launch is one call of a launcher under `run`.
type Launch struct {
	// Args, from the 0th on, and Env are what to start it with.
	Args []string
	Env  environ.List
	// Remote says that it may use other hosts. Only then do Begin and Finish do anything.
	Remote bool

	remoteRunner
	dir, library string
	hosts        []host
	allocation   *profile.Allocation
	started      time.Time
	record       profile.Launch
}

// IsLauncher reports whether the file at path is a launcher's executable. A script of such a name is not:
// it will start the real one, which the library then intercepts.
func IsLauncher(path string) bool {
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	head, _ := io.ReadAll(io.LimitReader(f, int64(len(elf.ELFMAG))))
	return mpilib.IsLauncher(path) && string(head) == elf.ELFMAG
}

// Prepare plans a call of the launcher at path, in an environment that `run` has made.
func Prepare(path string, args []string, env environ.List) *Launch {
	id := make([]byte, 6)
	_, _ = rand.Read(id) // it never fails
	tag := hex.EncodeToString(id)
	env = secrets.Mark(args, env).Set(settings.LaunchTag.Name, tag)
	l := &Launch{
		Args: args, Env: env, dir: env.Get(settings.Output.Name), library: env.ProfilerLibrary(),
		allocation: slurm.AllocationOf(env), record: profile.Launch{Tag: tag},
		remoteRunner: remoteRunner{line: parseCommandLine(launcherKindOf(path), path, args), env: env, executable: env.Get(settings.Executable.Name)},
	}
	if l.line.kind == nil || l.library == "" || !filepath.IsAbs(l.dir) {
		return l
	}
	var known bool
	l.hosts, known = l.line.otherHosts(env)
	l.Remote = len(l.hosts) > 0 || !known
	if l.allocation != nil {
		l.slurmJob = l.allocation.ID
	}
	var list envList
	if l.line.kind == openMPI {
		list = l.line.readEnvList(env)
	}
	canForward := isShared(l.library, env) && !list.fixed
	needsShell := l.Remote && !canForward || l.line.filtersEnvironment(env) || list.setsPreload()
	switch {
	case needsShell && l.line.notUnderstood == "":
		l.Args, l.Env = l.line.withRankScript(env, l.newRequest())
	case needsShell && l.Remote && !isSafeOnOtherHosts(l.library):
		l.record.Unprofiled = fmt.Sprintf("%s, and on another host %s could be anybody's", l.line.notUnderstood, l.library)
		l.Env = env.Set("LD_PRELOAD", strings.Join(env.Preloads(), ":"))
	case l.Remote:
		l.Args, l.Env = l.line.withForwarding(env, list)
		if needsShell {
			l.record.Unprofiled = l.line.notUnderstood
		}
	}
	return l
}

// isSafeOnOtherHosts reports whether no other user could create a path there, as they could one under /tmp.
func isSafeOnOtherHosts(path string) bool {
	for ; path != "/"; path = filepath.Dir(path) {
		if info, err := os.Stat(path); err != nil || info.Mode()&0o002 != 0 {
			return false
		}
	}
	return true
}

func (l *Launch) newRequest() request {
	return request{Dir: l.dir, Tags: []string{l.record.Tag}, Cache: filepath.Dir(filepath.Dir(l.library))}
}

// Begin notes the launch in the result, and sends the library ahead to hosts that may lack it.
// Whatever fails here, the job can start.
func (l *Launch) Begin(ctx context.Context) {
	if !l.Remote {
		return
	}
	l.record.Host, _ = os.Hostname()
	if !isShared(l.dir, l.env) {
		l.record.Fetch = l.fetchCommand(namesOf(l.hosts))
	}
	_ = profile.WriteLaunch(l.dir, l.record) // the collectors complain of a folder that they cannot write
	if !isShared(l.library, l.env) {
		l.sendLibrary(ctx)
	}
	l.started = time.Now()
}
