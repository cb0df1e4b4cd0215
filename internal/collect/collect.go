// Package collect is the collector: the one process on a node that reads the
// ranks' shared memory and writes it to the result folder. The first rank
// starts it, and it ends with the last.
package collect

import (
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/gprof-mpi/gprof-mpi/intercept"
	"github.com/gprof-mpi/gprof-mpi/internal/collect/cuda"
	"github.com/gprof-mpi/gprof-mpi/internal/collect/stacks"
	"github.com/gprof-mpi/gprof-mpi/internal/settings"
	"github.com/gprof-mpi/gprof-mpi/pmu/ceilings"
	"github.com/gprof-mpi/gprof-mpi/pmu/replay"
	"github.com/gprof-mpi/gprof-mpi/profile"
)

const (
	// checkpointEvery bounds what is lost if the collector is killed with the job.
	checkpointEvery = 2 * time.Second
	// syncPatience is how long `run` waits for ranks that outlive their launcher.
	syncPatience = 3 * time.Second
)

// errands counts what goes on beside the loop. The collector must not end with half a log written.
var errands sync.WaitGroup

// collector's state belongs to the goroutine that runs loop.
type collector struct {
	output   string // the result folder, or "" for one per job
	host     func() profile.Host
	modules  *stacks.Modules
	ceilings *profile.Ceilings
	listener *listener
	events   chan event
	clients  int
	ranks    map[*client]*rank
	jobs     map[string]*job
	syncs    []syncRequest
	cuda     cuda.Files
}

type syncRequest struct {
	client   *client
	deadline time.Time
}

// Serve collects until no rank is left. Descriptor 3 is the listening socket.
// If output is empty, each job gets a new result in the current folder.
// Separate debug files are looked for under debugRoots, and then in the system's folder.
func Serve(output string, debugRoots []string) error {
	closeInherited()
	l, err := newListener()
	if err != nil {
		return err
	}
	if output != "" {
		if output, err = filepath.Abs(output); err != nil {
			return err
		}
	}
	c := &collector{
		output: output, host: sync.OnceValue(hostFacts), listener: l,
		modules: stacks.NewModules(append(debugRoots, "/usr/lib/debug")),
		events:  make(chan event, 1024), ranks: map[*client]*rank{}, jobs: map[string]*job{},
	}
	time.AfterFunc(50*time.Millisecond, func() { c.host() }) // once the first ranks have their answers
	go l.accept(c.events)
	c.loop()
	errands.Wait()
	return nil
}

func (c *collector) loop() {
	// A batch system warns with one of these before it kills everything.
	warnings := make(chan os.Signal, 1)
	signal.Notify(warnings, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	ticker := time.NewTicker(checkpointEvery)
	defer ticker.Stop()

	for accepting := true; accepting || !c.idle(); {
		var soon <-chan time.Time
		if len(c.syncs) > 0 {
			soon = time.After(50 * time.Millisecond)
		}
		select {
		case e := <-c.events:
			accepting = c.handle(e) && accepting
			for len(c.events) > 0 { // ranks come and go in bursts: write once for all
				accepting = c.handle(<-c.events) && accepting
			}
		case <-ticker.C:
			c.checkpoint()
		case warning := <-warnings:
			for _, j := range c.jobs {
				j.nextTraces = time.Time{}
				j.askSlurm(warning == syscall.SIGTERM)
			}
			c.checkpoint()
		case <-soon:
			c.findGone()
		}
		c.settle()
		if c.idle() {
			c.listener.stop()
		}
	}
}

func (c *collector) idle() bool { return c.clients == 0 && len(c.ranks) == 0 }

// handle returns false once no more clients will come.
func (c *collector) handle(e event) bool {
	r := c.ranks[e.client]
	switch {
	case e.client == nil:
		return false
	case e.message == connected:
		c.clients++
	case e.message == disconnected:
		c.clients--
		if r != nil {
			r.disconnected = true
			c.retireIfGone(r)
		}
	case e.message == intercept.MessageHello && r == nil:
		if err := c.admit(e.client, e.records, e.memory); err != nil {
			e.memory.Close()
			e.client.refuse(err.Error())
			break
		}
		e.client.answer(e.message, "")
	case e.message == intercept.MessageGPU && r != nil:
		c.answerGPU(r)
		e.client.answer(e.message, "")
	case e.message == intercept.MessageSync:
		c.syncs = append(c.syncs, syncRequest{e.client, time.Now().Add(syncPatience)})
	case (e.message == intercept.MessageDone || e.message == intercept.MessageAbort) && r != nil:
		r.job.leave(r, e.message)
	}
	return true
}

func (c *collector) admit(from *client, records, memory *os.File) error {
	r, err := newRank(from, records)
	if err != nil {
		return err
	}
	key := r.placement.Launch
	if key == "" && c.output == "" {
		key = r.name() // started alone: a result of its own
	}
	if c.jobs[key] == nil {
		c.jobs[key] = newJob(c.output, r, c.modules)
	}
	r.job = c.jobs[key]
	mode := r.setting(settings.Replay.Name)
	if !r.sampled() {
		mode = replay.Off
	}
	r.sampler = stacks.Start(from.pid, r.recording, r.job.tree, memory, mode)
	c.measureCeilings(r)
	r.job.count(r)
	from.sampler.Store(r.sampler)
	r.job.ranks = append(r.job.ranks, r)
	c.ranks[from] = r
	return nil
}

// measureCeilings takes its time only if the first process has not begun. That one waits for our answer, and so do any others.
func (c *collector) measureCeilings(r *rank) {
	phase, _ := r.recording.Phase()
	if c.ceilings == nil && len(c.ranks) == 0 && phase == profile.Loaded && r.sampled() {
		c.ceilings = ceilings.Cached(r.sampler.CacheFolder())
	}
	r.job.tables.Node.Ceilings = c.ceilings
}

func (c *collector) retireIfGone(r *rank) {
	if !r.disconnected || r.alive() {
		return
	}
	r.job.observe(r, true)
	r.release()
	delete(c.ranks, r.client)
}

// findGone looks after ranks that closed their socket but lived on.
func (c *collector) findGone() {
	for _, r := range c.ranks {
		c.retireIfGone(r)
	}
}

func (c *collector) checkpoint() {
	c.findGone()
	for _, r := range c.ranks {
		r.job.observe(r, false)
	}
	for _, j := range c.jobs {
		j.due = j.changed
	}
}

// settle writes what is due, and answers those who wait for that.
func (c *collector) settle() {
	busy := func() bool {
		for _, j := range c.jobs {
			if !j.settled() {
				return true
			}
		}
		return false
	}
	syncing := len(c.syncs) > 0 && (!busy() || time.Now().After(c.syncs[0].deadline))
	if syncing {
		c.checkpoint()
	}
	for key, j := range c.jobs {
		j.flush(c.host)
		if !slices.ContainsFunc(j.ranks, (*rank).held) {
			j.askSlurm(false)
			delete(c.jobs, key)
		}
	}
	if syncing {
		for _, s := range c.syncs {
			s.client.answer(intercept.MessageSync, "")
		}
		c.syncs = nil
	}
}
