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
	coverage := result.CoverageOf(l.dir, l.record.Tag)
	if coverage.AllFinalized || coverage.AllEnded && l.allocation != nil {
		l.record.Fetch = nil
	} else if gone := l.checkAllocation(coverage, exit); l.record.Fetch == nil || coverage.AllEnded {
		l.record.Fetch = nil
	} else if gone != nil {
		l.record.Fetch, l.record.Problem = l.advice(nil), gone.Error()
	} else if o := l.fetch(ctx, l.hosts, l.dir, []string{l.record.Tag}); o.Problem != nil && !result.CoverageOf(l.dir, l.record.Tag).AllEnded {
		l.record.Fetch, l.record.Unreached, l.record.Problem = l.advice(o.Unreached), o.Unreached, o.Problem.Error()
	} else {
		l.record.Fetch = nil
	}
	if after := result.CoverageOf(l.dir, l.record.Tag); after.Nodes > 0 && !after.AllEnded { // a host may have lost its library
		for _, h := range l.hosts {
			os.Remove(l.stamp(h))
		}
	}
	_ = profile.WriteLaunch(l.dir, l.record)
}

// checkAllocation learns the job that srun made for itself and how that ended. It returns why no host can be asked, if so.
func (l *Launch) checkAllocation(coverage result.Coverage, exit *profile.Exit) error {
	client := slurm.NewClient(l.env)
	if o, ok := l.line.last("jobid"); ok && l.line.dialect == srun {
		job, _ := client.Job(o.value())
		l.allocation, l.job, l.hosts = &profile.Allocation{ID: o.value(), Hosts: job.Hosts}, o.value(), named(client.Hosts(job.Hosts))
	}
	switch {
	case l.allocation == nil && l.line.dialect == srun:
		if l.allocation = coverage.Allocation; l.allocation == nil {
			if job, ok := client.SubmittedAt(l.started); ok && job.Hosts != "" {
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
	if allocation == nil || path == "" || env.Get("SLURM_STEP_NUM_NODES") == "1" || isShared(dir, env) || result.CoverageOf(dir, tag).AllEnded {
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
