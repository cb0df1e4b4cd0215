package synthetic

import (
	"fmt"
	"math"
	"sort"
	"strings"

	"github.com/gprof-mpi/gprof-mpi/profile"
)

var command = []string{"/opt/md/bin/md", "-in", "in.melt", "-log", "none"}

// places is the number of addresses at which a sample can fall outside MPI.
const places = 1500

// program is the code that all nodes run.
type program struct {
	modules   []profile.Module
	locations []profile.Location
	stacks    profile.Stacks
	// hot holds the stacks outside MPI, and shares the part of the time up to and including each.
	hot    []int
	shares []float64
	slow   int
	// inMPI holds the stack of each call site.
	inMPI [sites]int
}

func (p *program) locate(function string, code *profile.Mix) int {
	c := randomOf(0, len(p.locations), 0)
	class := strings.ToLower(strings.Split(function, "::")[min(strings.Count(function, "::"), 1)])
	p.locations = append(p.locations, profile.Location{
		Module: 1, Address: uint64(0x280000 + c.below(0x400000)), Code: code,
		Frames: []profile.Frame{{Function: function, File: "/usr/src/md/src/" + class + ".cpp", Line: 40 + c.below(900)}},
	})
	return len(p.locations) - 1
}

func (p *program) call(caller, location int) int {
	p.stacks = append(p.stacks, profile.Stack{Caller: caller, Location: location})
	return len(p.stacks) - 1
}

func mixOf(c *random) *profile.Mix {
	scalar, vector := uint64(4+c.below(20)), uint64(1+c.below(4))
	return &profile.Mix{Instructions: 4*scalar + uint64(c.below(9)), Moves: scalar, Arithmetic: []profile.Arithmetic{
		{Number: profile.Double, Instructions: scalar, Flops: scalar}, {Number: profile.Double, Bits: 128, Instructions: vector, Flops: 2 * vector},
	}}
}

func newProgram() *program {
	p, c := &program{}, randomOf(0, 0, 1)
	for _, path := range []string{command[0], "/opt/md/lib/libmd.so.0", "libc.so.6", "libm.so.6", "libstdc++.so.6", "libmpi.so.40", "libopen-pal.so.40"} {
		if path[0] != '/' {
			path = "/usr/lib/x86_64-linux-gnu/" + path
		}
		p.modules = append(p.modules, profile.Module{Path: path, BuildID: fmt.Sprintf("%016x%016x%08x", c.next(), c.next(), uint32(c.next()))})
	}
	for site := range sites {
		switch {
		case site < rebuildSites:
			p.locate([]string{"md::CommBrick::forward_comm", "md::CommBrick::reverse_comm"}[site/3], nil)
		case site < reduceSites:
			p.locate([]string{"md::CommBrick::exchange", "md::CommBrick::borders", "md::Irregular::migrate"}[(site-rebuildSites)/4], nil)
		case site < finalizeSite:
			p.locate("md::Thermo::compute", nil)
		default:
			p.locate(fmt.Sprintf("md::Setup%d::init", site/4), nil)
		}
	}
	loop := profile.None
	for _, function := range []string{"_start", "__libc_start_main", "main", "md::Input::file", "md::Input::execute_command", "md::Run::command"} {
		loop = p.call(loop, p.locate(function, nil))
	}
	step := func() int { return p.call(loop, p.locate("md::Verlet::run", nil)) }
	for site := range sites {
		p.inMPI[site] = p.call(step(), site)
	}
	p.slow = p.call(step(), p.locate(SlowFunction, mixOf(&c)))

	// As in real code, a few loops take most of the time, and a long tail of addresses the rest.
	callers, sum := map[string]int{}, 0.0
	for i := range places {
		function := fmt.Sprintf("md::Compute%d::apply", i%97)
		if i < 80 {
			function = []string{HotFunction, HotFunction, HotFunction, "md::NPairHalfBin::build"}[i%4]
		}
		if callers[function] == 0 {
			callers[function] = step()
		}
		sum += math.Pow(float64(i+4), -2)
		p.hot = append(p.hot, p.call(callers[function], p.locate(function, mixOf(&c))))
		p.shares = append(p.shares, sum)
	}
	return p
}

// draw returns the index in hot of a place at which a sample falls.
func (p *program) draw(c *random) int {
	return sort.SearchFloat64s(p.shares, c.share()*p.shares[places-1])
}

// shuffled returns a node with the program's tables. A collector numbers stacks and locations
// as it meets them, so no two nodes agree. It also returns the new index of each of the program's stacks.
func (p *program) shuffled(c *random) (*profile.Node, []int) {
	node := &profile.Node{
		Functions: functions, Modules: p.modules,
		Locations: append([]profile.Location{}, p.locations...), Stacks: append(profile.Stacks{}, p.stacks...),
	}
	moved := make([]int, len(p.stacks))
	for i := range moved {
		moved[i] = i
	}
	// Leaves change places with one another, and their callers must come before them.
	const settled = 200
	for i := settled; i < places; i++ {
		a, b := p.hot[i], p.hot[i+c.below(places-i)]
		moved[a], moved[b] = moved[b], moved[a]
	}
	for _, stack := range p.hot[settled:] {
		location := p.stacks[moved[stack]].Location
		node.Stacks[moved[stack]] = profile.Stack{Caller: p.stacks[stack].Caller, Location: location}
		node.Locations[location] = p.locations[p.stacks[stack].Location]
	}
	return node, moved
}
