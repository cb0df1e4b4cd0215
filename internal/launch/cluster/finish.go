package cluster

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gprof-mpi/gprof-mpi/internal/collect"
	"github.com/gprof-mpi/gprof-mpi/internal/host/environ"
	"github.com/gprof-mpi/gprof-mpi/internal/host/slurm"
	"github.com/gprof-mpi/gprof-mpi/internal/result"
	"github.com/gprof-mpi/gprof-mpi/profile"
)

// fetchCommand returns the command with which the user can bring the files from some hosts later.
func (l *Launch) fetchCommand(hosts []string) []string {
	const maxListed = 16
	kind := l.line.kind
	launcher := append([]string{l.line.args[0]}, l.line.connectionOptions()...)
	hostFile := slices.IndexFunc(l.line.options, func(o option) bool { return kind.hostFiles[o.name] })
	switch {
	case l.allocation != nil && kind != srun:
		launcher = []string{"srun", "-w", l.allocation.Hosts}
	case l.allocation != nil:
		launcher = append(launcher, "-w", l.allocation.Hosts)
	case len(hosts) > 0 && len(hosts) <= maxListed && !slices.ContainsFunc(l.hosts, func(h host) bool { return h.settings != nil }):
		launcher = append(launcher, kind.hostOption, strings.Join(hosts, ","))
	case hostFile >= 0:
		o := l.line.options[hostFile]
		file, _ := filepath.Abs(o.value())
		launcher = append(launcher, "-"+o.name, file)
	default:
		launcher = append(launcher, kind.hostOption, "HOSTS")
	}
	if l.allocation != nil { // the command will have to ask for a new allocation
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
	defer os.RemoveAll(temporaryCache(l.dir, l.record.Tag))
	if dir := fallbackDir(l.record.Tag); isOwnDir(dir) {
		defer os.Remove(dir)
		defer os.RemoveAll(temporaryCache(dir, l.record.Tag))
	}
	l.fetchMissingFiles(ctx, exit)
	if after := result.CoverageOf(l.dir, l.record.Tag); after.Nodes > 0 && !after.AllEnded { // a host may have lost its library
		for _, h := range l.hosts {
			os.Remove(l.sentMarker(h))
		}
	}
	_ = profile.WriteLaunch(l.dir, l.record)
}

// fetchMissingFiles leaves in the record why files are still missing and the command that brings them, or else no command.
func (l *Launch) fetchMissingFiles(ctx context.Context, exit *profile.Exit) {
	hostsKeepFiles := l.record.Fetch != nil
	l.record.Fetch = nil
	coverage := result.CoverageOf(l.dir, l.record.Tag)
	if coverage.AllFinalized || coverage.AllEnded && l.allocation != nil {
		return
	}
	unreachable := l.checkAllocation(coverage, exit, hostsKeepFiles)
	if !hostsKeepFiles || coverage.AllEnded {
		return
	}
	o := Outcome{Problem: unreachable}
	if unreachable == nil {
		o = l.fetch(ctx, l.hosts, l.dir, []string{l.record.Tag})
	}
	if o.Problem != nil && !result.CoverageOf(l.dir, l.record.Tag).AllEnded {
		l.record.Fetch = l.fetchCommand(o.Unreached)
		l.record.Unreached, l.record.Problem = o.Unreached, o.Problem.Error()
	}
}

// checkAllocation finds the Slurm job that srun made for itself, and records how that ended.
// It returns an error if no host can be asked for its files.
func (l *Launch) checkAllocation(coverage result.Coverage, exit *profile.Exit, hostsKeepFiles bool) error {
	client := slurm.NewClient(l.env)
	if o, ok := l.line.lastOption("jobid"); ok && l.line.kind == srun {
		job, _ := client.Job(o.value())
		l.slurmJob = o.value()
		l.allocation = &profile.Allocation{ID: l.slurmJob, Hosts: job.Hosts}
		l.hosts = hostsNamed(client.Hosts(job.Hosts))
	}
	switch {
	case l.allocation == nil && l.line.kind == srun:
		l.allocation = coverage.Allocation
		if l.allocation == nil {
			if job, ok := client.SubmittedAt(l.started); ok && job.Hosts != "" {
				l.allocation = &job.Allocation
			}
		}
		if l.allocation != nil && *exit != (profile.Exit{}) {
			client.RecordEnding(l.dir, l.allocation.ID, false)
		}
		return errors.New("the allocation ended with srun")
	case l.allocation != nil && hostsKeepFiles:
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
	allocation := slurm.AllocationOf(env)
	path := env.Find("srun")
	if allocation == nil || path == "" || env.Get("SLURM_STEP_NUM_NODES") == "1" || isShared(dir, env) || result.CoverageOf(dir, tag).AllEnded {
		return
	}
	hosts := slices.DeleteFunc(hostsNamed(slurm.NewClient(env).Hosts(env.Get("SLURM_STEP_NODELIST"))), func(h host) bool {
		return h.name == env.Get("SLURMD_NODENAME")
	})
	if len(hosts) == 0 {
		return
	}
	l := &Launch{dir: dir, allocation: allocation, record: profile.Launch{Tag: tag}}
	l.remoteRunner = remoteRunner{line: parseCommandLine(srun, path, []string{"srun"}), env: env, executable: executable, slurmJob: allocation.ID}
	l.record.Host, _ = os.Hostname()
	if o := l.fetch(ctx, hosts, dir, []string{tag}); o.Problem != nil {
		l.record.Fetch = l.fetchCommand(nil)
		l.record.Unreached, l.record.Problem = o.Unreached, o.Problem.Error()
	}
	_ = profile.WriteLaunch(dir, l.record)
}
