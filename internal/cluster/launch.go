// Package cluster gets the library and the settings to the hosts of a job, and their files back, through
// the job's own launcher. It opens no port. docs/clusters.md describes the ways.
package cluster

import (
	"context"
	"crypto/rand"
	"debug/elf"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/gprof-mpi/gprof-mpi/internal/collect"
	"github.com/gprof-mpi/gprof-mpi/internal/environ"
	"github.com/gprof-mpi/gprof-mpi/internal/mpilib"
	"github.com/gprof-mpi/gprof-mpi/internal/result"
	"github.com/gprof-mpi/gprof-mpi/internal/seat"
	"github.com/gprof-mpi/gprof-mpi/internal/secrets"
	"github.com/gprof-mpi/gprof-mpi/internal/slurm"
	"github.com/gprof-mpi/gprof-mpi/internal/words"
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
	env = secrets.Mark(args, env).Set(seat.TagVariable, tag)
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
	needed := l.Remote && !isShared(l.library, env) || l.line.narrowsEnvironment(env)
	switch l.wraps = needed && l.line.unclear == ""; {
	case l.wraps:
		l.Args, l.Env = l.line.wrapped(env, l.request())
	case needed && l.Remote && !mayForward(l.library):
		l.record.Unprofiled = fmt.Sprintf("%s, and on another host %s could be anybody's", l.line.unclear, l.library)
		l.Env = env.Set("LD_PRELOAD", strings.Join(env.Preloads(), ":"))
	case l.Remote:
		l.Args, l.Env = l.line.forwarded(env)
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
	return filepath.Join(filepath.Dir(l.library), "sent", words.Token(h.name)+".host")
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

// advice returns the command that brings the files from some hosts later.
func (l *Launch) advice(hosts []string) []string {
	const most = 16
	launcher := append([]string{l.line.args[0]}, l.line.reaching()...)
	switch {
	case l.allocation != nil && l.line.dialect != srun:
		launcher = []string{"srun", "-w", l.allocation.Hosts}
	case l.allocation != nil:
		launcher = append(launcher, "-w", l.allocation.Hosts)
	case len(hosts) == 0 || len(hosts) > most || slices.ContainsFunc(l.hosts, func(h host) bool { return h.settings != nil }):
		launcher = append(launcher, l.line.naming([]string{"HOSTS"})...)
		if i := slices.IndexFunc(l.line.options, func(o option) bool { return l.line.dialect.hostFiles[o.name] }); i >= 0 {
			file, _ := filepath.Abs(l.line.options[i].value())
			launcher = append(launcher[:len(launcher)-2], "-"+l.line.options[i].name, file)
		}
	default:
		launcher = append(launcher, l.line.naming(hosts)...)
	}
	if l.allocation != nil { // a new one has to be asked for
		for _, name := range []string{"account", "partition"} {
			if value := l.env.Get("SLURM_JOB_" + strings.ToUpper(name)); value != "" {
				launcher = append(launcher, "--"+name+"="+value)
			}
		}
	}
	if i := slices.Index(launcher, "--jobid"); i >= 0 && i+1 < len(launcher) {
		launcher = slices.Delete(launcher, i, i+2)
	}
	return append([]string{"gprof-mpi", "fetch", l.dir, "--"}, launcher...)
}

// Finish fetches what the hosts have kept, once the launcher has returned, and notes in the result what is still missing.
func (l *Launch) Finish(ctx context.Context, exit *profile.Exit) {
	if !l.Remote {
		return
	}
	l.record.Exit = exit
	_ = profile.WriteLaunch(l.dir, l.record)
	collect.Sync(l.dir, l.record.Tag)
	defer os.RemoveAll(passingCache(l.dir, l.record.Tag))
	if own := spool(l.record.Tag); isOurs(own) {
		defer os.Remove(own)
		defer os.RemoveAll(passingCache(own, l.record.Tag))
	}
	census := result.Count(l.dir, l.record.Tag)
	if census.Orderly || census.Whole && l.allocation != nil {
		l.record.Fetch = nil
	} else if gone := l.checkAllocation(census, exit); l.record.Fetch == nil || census.Whole {
		l.record.Fetch = nil
	} else if gone != nil {
		l.record.Fetch, l.record.Problem = l.advice(nil), gone.Error()
	} else if o := l.fetch(ctx, l.hosts, l.dir, []string{l.record.Tag}); o.Problem != nil && !result.Count(l.dir, l.record.Tag).Whole {
		l.record.Fetch, l.record.Unreached, l.record.Problem = l.advice(o.Unreached), o.Unreached, o.Problem.Error()
	} else {
		l.record.Fetch = nil
	}
	if after := result.Count(l.dir, l.record.Tag); after.Nodes > 0 && !after.Whole { // a host may have lost its library
		for _, h := range l.hosts {
			os.Remove(l.stamp(h))
		}
	}
	_ = profile.WriteLaunch(l.dir, l.record)
}

// checkAllocation learns the job that srun made for itself and how that ended. It returns why no host can be asked, if so.
func (l *Launch) checkAllocation(census result.Census, exit *profile.Exit) error {
	client := slurm.NewClient(l.env)
	if o, ok := l.line.last("jobid"); ok && l.line.dialect == srun {
		job, _ := client.Job(o.value())
		l.allocation, l.job, l.hosts = &profile.Allocation{ID: o.value(), Hosts: job.Hosts}, o.value(), named(client.Hosts(job.Hosts))
	}
	switch {
	case l.allocation == nil && l.line.dialect == srun:
		if l.allocation = census.Allocation; l.allocation == nil {
			if job, ok := client.Submitted(l.started); ok && job.Hosts != "" {
				l.allocation = &job.Allocation
			}
		}
		if l.allocation != nil && *exit != (profile.Exit{}) {
			client.RecordEnding(l.dir, l.allocation.ID, false)
		}
		return errors.New("the allocation ended with srun")
	case l.allocation != nil && l.record.Fetch != nil:
		if job, ok := client.Job(l.allocation.ID); ok && job.State != "RUNNING" {
			return errors.New("the allocation has ended")
		}
	}
	if len(l.hosts) == 0 {
		return errors.New("the hosts' names are not known")
	}
	return nil
}

// FetchStep is for rank 0 of a Slurm step whose every rank runs gprof-mpi. It brings the others' files to its own host.
func FetchStep(ctx context.Context, dir, executable, tag string) {
	env := environ.List(os.Environ())
	allocation, path := slurm.AllocationOf(env), env.Find("srun")
	if allocation == nil || path == "" || env.Get("SLURM_STEP_NUM_NODES") == "1" || isShared(dir, env) || result.Count(dir, tag).Whole {
		return
	}
	hosts := slices.DeleteFunc(named(slurm.NewClient(env).Hosts(env.Get("SLURM_STEP_NODELIST"))), func(h host) bool {
		return h.name == env.Get("SLURMD_NODENAME")
	})
	if len(hosts) == 0 {
		return
	}
	l := &Launch{dir: dir, allocation: allocation, record: profile.Launch{Tag: tag}}
	l.reach = reach{line: parse(srun, path, []string{"srun"}), env: env, executable: executable, job: allocation.ID}
	l.record.Host, _ = os.Hostname()
	if o := l.fetch(ctx, hosts, dir, []string{tag}); o.Problem != nil {
		l.record.Fetch, l.record.Unreached, l.record.Problem = l.advice(nil), o.Unreached, o.Problem.Error()
	}
	_ = profile.WriteLaunch(dir, l.record)
}
