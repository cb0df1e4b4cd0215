package ipm

import (
	"bufio"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/gprof-mpi/gprof-mpi/analyze"
	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
	"github.com/gprof-mpi/gprof-mpi/internal/version"
	"github.com/gprof-mpi/gprof-mpi/profile"
	"github.com/gprof-mpi/gprof-mpi/report"
)

// leastSeconds stands for no time wherever ipm_parse divides by one.
const leastSeconds = 1e-9

// unameOf turns Go's names of architectures into the kernel's.
var unameOf = strings.NewReplacer("amd64", "x86_64", "arm64", "aarch64")

// xmlLog leaves errors to its writer, which keeps the first.
type xmlLog struct {
	*job
	Settings
	out    *bufio.Writer
	labels map[*region]string
	ids    map[*region]int
	// counted is the region that holds the counts. ipm_parse sees none outside a region, and ours are of the whole run.
	counted *region
}

// WriteLog writes the XML log.
func WriteLog(w io.Writer, r *analyze.Report, s Settings) error {
	j, err := jobOf(r)
	if err != nil {
		return err
	}
	l := &xmlLog{job: j, Settings: s, out: bufio.NewWriter(w), labels: map[*region]string{}, ids: map[*region]int{}}
	if slices.ContainsFunc(j.events, func(e event) bool { return e.problem == "" }) {
		l.counted = j.regions[0]
		if len(j.regions) > 1 {
			l.counted = &region{name: "counts_of_whole_run"}
			j.regions = append(j.regions, l.counted)
		}
	}
	l.labelRegions(j.regions)
	l.line(`<?xml version="1.0" encoding="utf-8"?>`)
	l.line(`<ipm_job_profile>`)
	l.preamble()
	for _, t := range j.tasks {
		j.loadRows(t)
		l.task(t)
	}
	l.line(`</ipm_job_profile>`)
	return l.out.Flush()
}

func (l *xmlLog) line(format string, args ...any) { fmt.Fprintf(l.out, format+"\n", args...) }

// labelRegions gives sibling regions distinct labels, and numbers them before their children:
// ipm_parse takes a region's number from its place in the first task.
func (l *xmlLog) labelRegions(siblings []*region) {
	taken := map[string]bool{}
	for _, r := range siblings {
		label := safeName(r.name)
		for n := 2; taken[label]; n++ {
			label = fmt.Sprint(safeName(r.name), ".", n)
		}
		id := len(l.ids)
		taken[label], l.labels[r], l.ids[r] = true, label, id
	}
	for _, r := range siblings {
		l.labelRegions(r.children)
	}
}

func (l *xmlLog) preamble() {
	l.line(`<producer name="gprof-mpi" version="%s" />`, escape(version.String()))
	for _, r := range l.remarks() {
		l.line(`<remark kind="%s" >%s</remark>`, r.label, escape(r.text))
	}
	for _, e := range l.events {
		if e.problem != "" {
			l.line(`<remark kind="unavailable" >%s: %s</remark>`, escape(e.name), escape(e.problem))
		}
	}
	l.line(`<calltable nsections="1" >`)
	l.line(`<section module="MPI" nentries="%d" >`, len(l.MPI.Functions))
	for _, f := range l.MPI.Functions {
		l.line(`<entry name="%s" />`, safeName(f.Name))
	}
	l.line(`</section>`)
	l.line(`</calltable>`)
}

// flags are the bits by which ipm_parse calls a job running, completed or interrupted.
func (l *xmlLog) flags() int {
	switch l.Job.Status {
	case report.Running:
		return 1 << 24
	case report.Completed:
		return 1 << 25
	}
	return 1 << 26
}

func timestamp(t time.Time) string { return fmt.Sprintf("%d.%06d", t.Unix(), t.Nanosecond()/1000) }

// cpu is known only for the whole process.
func (l *xmlLog) cpu(t *task, whole bool) (user, system float64) {
	if t.Usage == nil || !whole || l.Job.Region != "" {
		return unknown, unknown
	}
	return t.Usage.User.Seconds(), t.Usage.System.Seconds()
}

// times returns a part's wall and MPI time, neither of which ipm_parse allows to be 0.
func times(p *part) (wall, mpi float64) {
	mpi = p.mpi
	if p.rows != nil {
		mpi = max(mpi, leastSeconds)
	}
	return max(p.wall, leastSeconds), mpi
}

// task writes NaN for what was not measured, because ipm_parse shows a missing figure as 0.
func (l *xmlLog) task(t *task) {
	host, program := &t.Node.Host, ""
	if len(t.Command) > 0 {
		program = t.Command[0]
	}
	wall, mpi := times(&t.whole)
	user, system := l.cpu(t, true)
	l.line(`<task ipm_version="%s" cookie="nocookie" mpi_rank="%d" mpi_size="%d" stamp_init="%s" stamp_final="%s" `+
		`username="%s" allocationname="unknown" flags="%d" pid="%d" >`,
		layoutVersion, t.Rank, l.Job.Ranks, timestamp(t.Started), timestamp(t.Observed), escape(l.user), l.flags(), t.PID)
	l.line(`<job nhosts="%d" ntasks="%d" start="%d" final="%d" cookie="nocookie" code="unknown" >unknown</job>`,
		l.Job.Nodes, l.Job.Ranks, l.Job.StartedAt.Unix(), l.Job.AsOf.Unix())
	l.line(`<host mach_name="%s" mach_info="%[1]s_Linux" >%s</host>`, safeName(unameOf.Replace(host.Architecture)), safeName(host.Name))
	threads := ""
	if l.hasOpenMP {
		threads = fmt.Sprintf(` omp_num_threads="%d"`, t.modules.threads)
	}
	l.line(`<perf wtime="%.5e" utime="%.5e" stime="%.5e" mtime="%.5e" gflop="%.5e" gbyte="%.5e"%s ></perf>`,
		wall, user, system, mpi, t.gigaflop(), t.gigabytes(), threads)
	l.modules(t, mpi, true)
	l.line(`<switch bytes_tx="NaN" bytes_rx="NaN" ></switch>`)
	l.line(`<cmdline realpath="%s" md5sum="unknown" >%s</cmdline>`, safePath(program), escape(human.Command(t.Command...)))
	var present []*region
	for _, r := range l.regions {
		// ipm_parse dies of a hash entry whose region is not in the first task.
		if t.parts[r] != nil || r == l.counted || t == l.tasks[0] && l.Log == Full {
			present = append(present, r)
		}
	}
	l.line(`<regions n="%d" >`, len(present))
	for _, r := range present {
		l.region(t, r)
	}
	l.line(`</regions>`)
	if l.Log == Full {
		l.hash(t)
	}
	l.line(`<internal rank="%d" log_i="%s" log_t="%.4e" report_delta="-1.0000e+00" fname="" logrank="0" ></internal>`,
		t.Rank, timestamp(t.Observed), float64(t.Observed.Unix()))
	l.line(`</task>`)
}

// modules writes I/O and OpenMP only for the whole run.
func (l *xmlLog) modules(t *task, mpi float64, whole bool) {
	list := []string{fmt.Sprintf(`name="MPI" time="%.5e"`, mpi)}
	if whole && l.hasIO {
		list = append(list, fmt.Sprintf(`name="POSIXIO" time="%.5e"`, t.modules.io.seconds))
	}
	if m := t.modules; whole && l.hasOpenMP {
		list = append(list, fmt.Sprintf(`name="OMPTRACEPOINTS" time="%.5e" idletime="%.5e" maxthreads="%d"`, m.parallel, m.idle, m.threads))
	}
	l.line(`<modules nmod="%d">`, len(list))
	for _, attributes := range list {
		l.line(`<module %s ></module>`, attributes)
	}
	l.line(`</modules>`)
}

// region writes a region and, if asked, those within it. ipm_parse gives up at a region within
// another, so inner tags end without the space that its patterns need: XML reads them alike.
func (l *xmlLog) region(t *task, r *region) {
	p, whole := t.parts[r], len(l.regions) == 1
	if p == nil {
		p = &part{}
	}
	wall, mpi := times(p)
	user, system := l.cpu(t, whole)
	gigaflop := unknown
	if whole {
		gigaflop = t.gigaflop()
	}
	before, pad, after := " ", " ", ""
	if r.parent != nil {
		before, pad, after = "  ", "", " "
	}
	l.line(`<region%slabel="%s" nexits="%d" wtime="%.5e" utime="%.5e" stime="%.5e" mtime="%.5e" id="%d" gflop="%.5e" name="%s" >`,
		before, l.labels[r], p.entries, wall, user, system, mpi, l.ids[r], gigaflop, escape(r.name))
	l.modules(t, mpi, whole)
	if r == l.counted {
		l.counts(t)
	}
	rows := t.byFunction(p)
	for _, name := range slices.Sorted(maps.Keys(rows)) {
		l.function(t, name, rows[name], pad)
	}
	if children := slices.DeleteFunc(slices.Clone(r.children), func(c *region) bool { return t.parts[c] == nil }); l.nested && len(children) > 0 {
		l.line(`<regions n="%d">`, len(children))
		for _, child := range children {
			l.region(t, child)
		}
		l.line(`</regions>`)
	}
	l.line(`</region%s>`, after)
}

func (l *xmlLog) function(t *task, name string, rows []*profile.Call, pad string) {
	var calls, bytes, sent, received uint64
	var seconds float64
	for _, row := range rows {
		calls += row.Calls
		seconds += row.Time.Seconds()
		bytes += bytesOf(name, row)
		sent, received = sent+row.BytesSent, received+row.BytesReceived
	}
	moved := ""
	if t.ABI != "" {
		moved = fmt.Sprintf(` bytes="%d" bytes_sent="%d" bytes_received="%d"`, bytes, sent, received)
	}
	l.line(`<func name="%s" count="%d"%s%s> %.4e </func>`, safeName(name), calls, moved, pad, seconds)
}

func (l *xmlLog) counts(t *task) {
	events := slices.DeleteFunc(slices.Clone(l.events), func(e event) bool { return e.problem != "" })
	l.line(`<hpm api="PAPI" ncounter="%d" eventset="0" gflop="%.5e">`, len(events), t.gigaflop())
	for _, e := range events {
		n, _ := t.count(e.name)
		l.line(`<counter name="%s" > %d </counter>`, safeName(e.name), n)
	}
	l.line(`</hpm>`)
}

// hash lists the calls by size and peer, in their outermost regions. With an unknown MPI there are no sizes.
func (l *xmlLog) hash(t *task) {
	var lines strings.Builder
	var calls uint64
	var keys int
	for _, r := range l.regions {
		if t.parts[r] == nil || t.ABI == "" {
			continue
		}
		rows := t.byFunction(t.parts[r])
		for _, name := range slices.Sorted(maps.Keys(rows)) {
			for _, e := range entriesFor(name, rows[name]) {
				fmt.Fprintf(&lines, `<hent key="%032X" call="%s" bytes="%d" orank="%d" region="%d" callsite="0" count="%d" tid="0" >%.4e %.4e %.4e</hent>`+"\n",
					keys, safeName(name), e.bytes, e.peer, l.ids[r], e.calls, max(e.seconds, leastSeconds), e.least, e.most)
				calls, keys = calls+e.calls, keys+1
			}
		}
	}
	l.line(`<hash nlog="%d" nkey="%d" >`, calls, keys)
	l.line(`%s</hash>`, &lines)
}
