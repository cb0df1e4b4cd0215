//go:build linux

package pmu

import (
	"fmt"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/gprof-mpi/gprof-mpi/profile"
)

// Periods are prime and far from round numbers, so that no loop keeps step with them, or nearly.
// At 3 GHz each gives about 100 overflows a second in code that is busy with its event.
const (
	cyclePeriod       = 29_315_747
	instructionPeriod = 43_726_387
	slotPeriod        = 193_572_433
	arithmeticPeriod  = 19_463_839 // instructions
	flopPeriod        = 97_381_643 // elements
	linePeriod        = 1_937_471
	clockPeriod       = 4_876_397 // nanoseconds
	faultPeriod       = 1009
)

const lineBytes = 64

// event is a counter, and how to ask the kernel for it.
type event struct {
	profile.Counter
	kind        uint32 // perf_event_attr's type
	config      [3]uint64
	period      uint64 // or 0 to let the kernel find one
	provesFlops bool   // scalar double-precision arithmetic must make it count
}

// group is events that count at the same moments, because they make a ratio.
type group []event

// set is the events of one kind of core. Its first counts cycles.
type set []group

func raw(name string, config, period uint64, role profile.Role, weight float64) event {
	return event{
		Counter: profile.Counter{Name: name, Role: role, Weight: weight},
		kind:    unix.PERF_TYPE_RAW, config: [3]uint64{config}, period: period,
	}
}

func cycles(name string, config uint64) event {
	return raw(name, config, cyclePeriod, profile.RoleCycles, 1)
}

func instructions(name string, config uint64) event {
	return raw(name, config, instructionPeriod, profile.RoleInstructions, 1)
}

func stalls(name string, config uint64) event {
	return raw(name, config, cyclePeriod, profile.RoleMemoryStalls, 1)
}

func lines(name string, config uint64) event {
	return raw(name, config, linePeriod, profile.RoleMemoryBytes, lineBytes)
}

// flops describes an event that counts elements.
func flops(name string, config uint64, role profile.Role, bits, precision int) event {
	e := raw(name, config, flopPeriod, role, 1)
	e.Bits, e.Precision = bits, precision
	e.provesFlops = precision != 32 && (bits == 0 || bits == profile.ScalarBits)
	return e
}

// On x86, a configuration is event | umask<<8 | cmask<<24, and AMD's event goes on at bit 32.

// intel puts memory's events beside those that every Intel core has.
func intel(memory ...event) group {
	return append(group{
		cycles("CPU_CLK_UNHALTED.THREAD", 0x3c), instructions("INST_RETIRED.ANY", 0xc0), lines("LONGEST_LAT_CACHE.MISS", 0x412e),
	}, memory...)
}

// intelCore adds a group for each precision. These events count instructions, and a fused multiply-add twice.
func intelCore(family string, widest int, memory ...event) set {
	s := set{intel(memory...)}
	for i, name := range []string{"DOUBLE", "SINGLE"} {
		var g group
		precision, umask := 64>>i, uint64(1)<<i
		for bits := profile.ScalarBits; bits <= widest; bits, umask = 2*bits, umask<<2 {
			e := flops(family+".SCALAR_"+name, 0xc7|umask<<8, profile.RoleFlops, bits, precision)
			e.period = arithmeticPeriod
			if bits > profile.ScalarBits {
				e.Name, e.Weight = fmt.Sprintf("%s.%dB_PACKED_%s", family, bits, name), float64(bits/precision)
			}
			g = append(g, e)
		}
		s = append(s, g)
	}
	return s
}

func amd(umask uint64, more ...group) set {
	return append(set{
		{cycles("ls_not_halted_cyc", 0x76), instructions("ex_ret_instr", 0xc0)},
		{flops("fp_ret_sse_avx_ops.all", 0x03|umask<<8, profile.RoleFlops, 0, 0)}, // it takes two counters
	}, more...)
}

// withTopDown adds AMD's measure of memory-boundness, for a core that dispatches so many operations a cycle.
func (s set) withTopDown(slots float64) set {
	s[0] = append(s[0],
		raw("de_no_dispatch_per_slot.backend_stalls", 0x1_0000_1ea0, slotPeriod, profile.RoleBackendStalls, 1/slots),
		raw("ex_no_retire.load_not_complete", 0xa2d6, cyclePeriod, profile.RoleLoadWaits, 1),
		raw("ex_no_retire.not_complete", 0x02d6, cyclePeriod, profile.RoleWaits, 1))
	return s
}

func zen5Kind(name string, umask uint64, bits, precision int) event {
	return flops("fp_ret_sse_avx_ops."+name+"_flops", 0x03|umask<<8, profile.RoleFlopKinds, bits, precision)
}

func neoverse(backend event, arithmetic ...event) set {
	return set{{cycles("CPU_CYCLES", 0x11), instructions("INST_RETIRED", 0x08), backend, lines("LL_CACHE_MISS_RD", 0x37)}, arithmetic}
}

// genericSet has only events whose meaning is the same everywhere, or that no metric uses.
func genericSet() set {
	generic := func(name string, role profile.Role, weight float64) event {
		e := genericEvents[name]
		e.Counter = profile.Counter{Name: name, Role: role, Weight: weight}
		return e
	}
	return set{{generic("cycles", profile.RoleCycles, 1), generic("instructions", profile.RoleInstructions, 1), generic("cache-misses", "", 0)}}
}

// model is a row of the table of processors.
type model struct {
	name    string
	matches func(processor) bool
	// cores has a set for each PMU of a hybrid. The one under "" is for any other.
	cores map[string]set
}

func intelModels(family int, numbers ...int) func(processor) bool {
	return func(p processor) bool {
		return p.vendor == "GenuineIntel" && p.family == family && slices.Contains(numbers, p.model)
	}
}

// amdModels takes pairs of a first and a last model.
func amdModels(family int, ranges ...int) func(processor) bool {
	return func(p processor) bool {
		for r := range slices.Chunk(ranges, 2) {
			if p.vendor == "AuthenticAMD" && p.family == family && p.model >= r[0] && p.model <= r[1] {
				return true
			}
		}
		return false
	}
}

func armParts(parts ...int) func(processor) bool {
	return func(p processor) bool { return p.vendor == "0x41" && slices.Contains(parts, p.model) }
}

// models returns the table, for a processor whose vectors have so many bits. The first row that matches counts.
func models(vectorBits int) []model {
	const inst, ops = "FP_ARITH_INST_RETIRED", "FP_ARITH_OPS_RETIRED"
	var (
		widest     = max(vectorBits, 256)
		anyLoad    = stalls("CYCLE_ACTIVITY.STALLS_MEM_ANY", 0x140014a3)
		loads      = stalls("EXE_ACTIVITY.BOUND_ON_LOADS", 0x050021a6)
		stores     = stalls("EXE_ACTIVITY.BOUND_ON_STORES", 0x020040a6)
		goldenCove = intelCore(inst, widest, loads, stores)
		cougarCove = intelCore(ops, widest, loads, stores)

		gracemont = set{intel(stalls("MEM_BOUND_STALLS.LOAD", 0x0734))}
		atomFlops = group{
			flops("FP_FLOPS_RETIRED.FP64", 0x01c8, profile.RoleFlops, 0, 64), flops("FP_FLOPS_RETIRED.FP32", 0x02c8, profile.RoleFlops, 0, 32),
		}
		crestmont = set{intel(stalls("MEM_BOUND_STALLS_LOAD.ALL", 0x7f34)), atomFlops}

		scalable = raw("FP_SCALE_OPS_SPEC", 0x80c0, flopPeriod, profile.RoleFlops, float64(max(vectorBits, 128)/128))
	)
	only := func(s set) map[string]set { return map[string]set{"": s} }
	hybrid := func(large, small set) map[string]set {
		return map[string]set{"": large, "cpu_atom": small, "cpu_lowpower": small}
	}
	// Lines come from memory for a load or store, from near or far, or for a prefetcher.
	fills := func(near, far, prefetches string) group {
		return group{lines(near, 0x0843), lines(far, 0x4043), lines(prefetches, 0xff72)}
	}
	return []model{
		{"Intel Broadwell", intelModels(6, 0x3d, 0x47, 0x4f, 0x56),
			only(intelCore(inst, 256, stalls("CYCLE_ACTIVITY.STALLS_MEM_ANY", 0x060006a3), stalls("RESOURCE_STALLS.SB", 0x08a2)))},
		{"Intel Skylake", intelModels(6, 0x4e, 0x55, 0x5e, 0x8e, 0x9e, 0xa5, 0xa6),
			only(intelCore(inst, widest, anyLoad, stalls("EXE_ACTIVITY.BOUND_ON_STORES", 0x40a6)))},
		{"Intel Ice Lake", intelModels(6, 0x6a, 0x6c, 0x7d, 0x7e, 0x8c, 0x8d, 0xa7), only(intelCore(inst, widest, anyLoad, stores))},
		{"Intel Sapphire Rapids", intelModels(6, 0x8f, 0xad, 0xae, 0xcf), only(goldenCove)},
		{"Intel Alder Lake", intelModels(6, 0x97, 0x9a, 0xb7, 0xba, 0xbf), hybrid(goldenCove, gracemont)},
		{"Intel Alder Lake-N", intelModels(6, 0xbe), only(gracemont)},
		{"Intel Meteor Lake", intelModels(6, 0xaa, 0xac, 0xb5, 0xbd, 0xc5, 0xc6), hybrid(goldenCove, crestmont)},
		{"Intel Panther Lake", intelModels(6, 0xcc, 0xd5, 0xe5), hybrid(cougarCove, crestmont)},
		{"Intel Nova Lake", intelModels(18, 1, 3), hybrid(cougarCove, set{intel()})},
		{"Intel Sierra Forest", intelModels(6, 0xaf, 0xb6), only(crestmont)},
		{"Intel Clearwater Forest", intelModels(6, 0xdd), only(set{intel(), atomFlops})},

		{"AMD Zen 2", amdModels(0x17, 0x30, 0xff), only(amd(0xff,
			fills("ls_refills_from_sys.ls_mabresp_lcl_dram", "ls_refills_from_sys.ls_mabresp_rmt_dram", "l2_pf_miss_l2_l3")))},
		{"AMD Zen 3", amdModels(0x19, 0x00, 0x0f, 0x20, 0x2f, 0x40, 0x5f), only(amd(0xff,
			fills("ls_dmnd_fills_from_sys.mem_io_local", "ls_dmnd_fills_from_sys.mem_io_remote", "l2_pf_miss_l2_l3")))},
		{"AMD Zen 4", amdModels(0x19, 0x00, 0xff), only(amd(0x1f,
			fills("ls_dmnd_fills_from_sys.dram_io_near", "ls_dmnd_fills_from_sys.dram_io_far", "l2_pf_miss_l2_l3.all")).withTopDown(6))},
		{"AMD Zen 5", amdModels(0x1a, 0x00, 0x2f, 0x40, 0x4f, 0x60, 0x7f), only(amd(0x0f,
			group{lines("l2_fill_rsp_src.dram_io_near", 0x1_0000_0865), lines("l2_fill_rsp_src.dram_io_far", 0x1_0000_4065)},
			group{zen5Kind("scalar_double", 0x80, profile.ScalarBits, 64), zen5Kind("packed_double", 0xa0, profile.PackedBits, 64)},
			group{zen5Kind("scalar_single", 0x40, profile.ScalarBits, 32), zen5Kind("packed_single", 0x60, profile.PackedBits, 32)},
		).withTopDown(8))},

		{"Arm Neoverse N1", armParts(0xd0c), only(neoverse(raw("STALL_BACKEND", 0x24, cyclePeriod, "", 0),
			raw("VFP_SPEC", 0x75, arithmeticPeriod, "", 0), raw("ASE_SPEC", 0x74, arithmeticPeriod, "", 0)))},
		{"Arm Neoverse", armParts(0xd40, 0xd49, 0xd4f, 0xd83, 0xd84, 0xd8e), only(neoverse(stalls("STALL_BACKEND_MEM", 0x4005),
			flops("FP_FIXED_OPS_SPEC", 0x80c1, profile.RoleFlops, 0, 0), scalable))},

		{"generic", func(processor) bool { return true }, only(genericSet())},
	}
}

func modelOf(p processor) model {
	table := models(p.vectorBits)
	return table[slices.IndexFunc(table, func(m model) bool { return m.matches(p) })]
}

func (m model) setFor(pmu string) set {
	if s, ok := m.cores[pmu]; ok {
		return s
	}
	return m.cores[""]
}
