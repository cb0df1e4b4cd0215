// Package cluster gets the library and the settings to the hosts of a job, and their files back, through
// the job's own launcher. It opens no port. docs/clusters.md describes the ways.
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
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/gprof-mpi/gprof-mpi/internal/host/environ"
	"github.com/gprof-mpi/gprof-mpi/internal/host/mpilib"
	"github.com/gprof-mpi/gprof-mpi/internal/host/secrets"
	"github.com/gprof-mpi/gprof-mpi/internal/host/slurm"
	"github.com/gprof-mpi/gprof-mpi/internal/settings"
	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
	"github.com/gprof-mpi/gprof-mpi/profile"
)

// Launch is one call of a launcher under `run`.
type Launch struct {
	// Args, from the 0th on, and Env are what to start it with.
	Args []string
	Env  environ.List
	// Remote says that it may use other hosts. Only then do Begin and Finish do anything.
	Remote bool

	reach
	dir, library string
	hosts        []host
	allocation   *profile.Allocation
	wraps        bool
	started      time.Time
	record       profile.Launch
}

// IsLauncher reports whether the file at path is one. A script of such a name is not: it comes to the real one later.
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
		Args: args, Env: env, dir: env.Get("GPROF_MPI_OUTPUT"), allocation: slurm.AllocationOf(env), record: profile.Launch{Tag: tag},
		reach: reach{line: parse(dialectOf(path), path, args), env: env, executable: env.Get("GPROF_MPI_EXE")},
	}
	for other := range strings.FieldsFuncSeq(env.Get("LD_PRELOAD"), func(r rune) bool { return r == ':' || r == ' ' }) {
		if !slices.Contains(env.Preloads(), other) {
			l.library = other
		}
	}
	if l.line.dialect == nil || l.library == "" || !filepath.IsAbs(l.dir) {
		return l
	}
	var known bool
	l.hosts, known = l.line.otherHosts(env)
	l.Remote = len(l.hosts) > 0 || !known
	if l.allocation != nil {
		l.job = l.allocation.ID
	}
	var list envList
	if l.line.dialect == openMPI {
		list = l.line.readEnvList(env)
	}
	canForward := isShared(l.library, env) && !list.fixed
	needed := l.Remote && !canForward || l.line.narrowsEnvironment(env) || list.setsPreload()
	switch l.wraps = needed && l.line.unclear == ""; {
	case l.wraps:
		l.Args, l.Env = l.line.wrapped(env, l.request())
	case needed && l.Remote && !mayForward(l.library):
		l.record.Unprofiled = fmt.Sprintf("%s, and on another host %s could be anybody's", l.line.unclear, l.library)
		l.Env = env.Set("LD_PRELOAD", strings.Join(env.Preloads(), ":"))
	case l.Remote:
		l.Args, l.Env = l.line.forwarded(env, list)
		if needed {
			l.record.Unprofiled = l.line.unclear
		}
	}
	return l
}

// mayForward reports whether a path is out of other users' reach on other hosts too, as one under /tmp is not.
func mayForward(path string) bool {
	for ; path != "/"; path = filepath.Dir(path) {
		if info, err := os.Stat(path); err != nil || info.Mode()&0o002 != 0 {
			return false
		}
	}
	return true
}

func (l *Launch) request() request {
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
		l.record.Fetch = l.advice(namesOf(l.hosts))
	}
	_ = profile.WriteLaunch(l.dir, l.record) // the collectors complain of a folder that they cannot write
	if !isShared(l.library, l.env) {
		l.deliver(ctx)
	}
	l.started = time.Now()
}

// stamp is a file that says that a host has been sent the library.
func (l *Launch) stamp(h host) string {
	return filepath.Join(filepath.Dir(l.library), "sent", human.Token(h.name)+".host")
}

// deliver spares the hosts a compiler. One that it misses compiles the library itself.
func (l *Launch) deliver(ctx context.Context) {
	hosts := slices.DeleteFunc(slices.Clone(l.hosts), func(h host) bool {
		_, err := os.Stat(l.stamp(h))
		return err == nil
	})
	if len(hosts) == 0 {
		return
	}
	library, err := parcel(l.library)
	if err != nil {
		return
	}
	q := l.request()
	q.Do, q.Build = doStore, filepath.Base(filepath.Dir(l.library))
	q.Settings = []string{"GPROF_MPI_CACHE=" + l.env.Get("GPROF_MPI_CACHE")}
	var passing atomic.Bool
	l.work = l.dir
	_ = l.ask(ctx, hosts, q, func(stream io.Reader, _ []byte) error {
		answer, err := unpack(stream, func(string, []byte) error { return nil })
		passing.CompareAndSwap(false, answer.Passing)
		return err
	}, library...)
	// A host that did not answer is stamped too, or it would hold up every job.
	if !passing.Load() && ctx.Err() == nil && os.MkdirAll(filepath.Dir(l.stamp(hosts[0])), 0o755) == nil {
		for _, h := range hosts {
			_ = os.WriteFile(l.stamp(h), nil, 0o644)
		}
	}
}
