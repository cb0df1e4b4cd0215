package counters

import (
	"cmp"
	"maps"
	"slices"

	"github.com/gprof-mpi/gprof-mpi/analyze/internal/stats"
	"github.com/gprof-mpi/gprof-mpi/profile"
	"github.com/gprof-mpi/gprof-mpi/report"
)

// A function's count is a whole number of periods, so it takes a number of them to say anything.
const (
	// leastCycles is the overflows of cycles that any metric needs.
	leastCycles = 20
	// leastOverflows is what a divisor needs. So does any other count that is not 0,
	// unless the function has manyCycles, beside which a few periods are next to nothing.
	leastOverflows = 10
	manyCycles     = 200
	// leastSeconds is what totals need, so that multiplexed events have had several turns.
	leastSeconds = 0.05
)

// amount is a count and the overflows that it rests on.
type amount struct {
	value     float64
	overflows uint64
}

func (a amount) plus(b amount) amount { return amount{a.value + b.value, a.overflows + b.overflows} }

// pmuCounts is what was counted of something on one PMU.
type pmuCounts struct {
	seconds float64
	roles   map[profile.Role]amount // only those of which no counter is missing
	kinds   []flopKind
}

type flopKind struct {
	amount
	bits, precision int
}

// quotient adds up the two sides of a metric, over the threads and PMUs that have both.
type quotient struct {
	numerator, denominator amount
	cycles                 uint64 // overflows
	seconds                float64
}

// countSum adds up counts, of any number of threads and nodes.
type countSum struct {
	counts        map[string]uint64
	fromOverflows bool
	// countsCycles says that cycles were counted, and sawCycles that there were any.
	countsCycles, sawCycles bool

	ipc, flops, bytes, intensity, stalls, vector, double quotient
	byBits                                               map[int]float64
}

func (m *countSum) merge(o *countSum) {
	if m.counts == nil && o.counts != nil {
		m.counts, m.byBits = map[string]uint64{}, map[int]float64{}
	}
	stats.AddAll(m.counts, o.counts)
	stats.AddAll(m.byBits, o.byBits)
	m.fromOverflows = m.fromOverflows || o.fromOverflows
	m.countsCycles = m.countsCycles || o.countsCycles
	m.sawCycles = m.sawCycles || o.sawCycles
	theirs := o.quotients()
	for i, q := range m.quotients() {
		*q = quotient{q.numerator.plus(theirs[i].numerator), q.denominator.plus(theirs[i].denominator), q.cycles + theirs[i].cycles, q.seconds + theirs[i].seconds}
	}
}

func (m *countSum) quotients() []*quotient {
	return []*quotient{&m.ipc, &m.flops, &m.bytes, &m.intensity, &m.stalls, &m.vector, &m.double}
}

// addTotals adds one thread.
func (m *countSum) addTotals(counting *profile.Counting, totals profile.ThreadCounts) {
	amounts, seconds := map[int]amount{}, map[string]float64{}
	for _, total := range totals {
		pmu := counting.Counters[total.Counter].PMU
		amounts[total.Counter] = amounts[total.Counter].plus(amount{value: float64(total.Count)})
		seconds[pmu] = max(seconds[pmu], total.Time.Seconds())
	}
	m.add(counting.Counters, amounts, seconds)
}

// addFunction adds one rank's overflows in a function. The totals are that rank's, by counter.
func (m *countSum) addFunction(counters []profile.Counter, totals []profile.ThreadCount, overflows map[int]amount, seconds float64) {
	m.fromOverflows = true
	// On a hybrid, the cycles on each kind of core tell its part of the time.
	var all float64
	parts := map[string]float64{}
	for i, c := range counters {
		if c.Role == profile.RoleCycles && totals[i].Count > 0 {
			parts[c.PMU] = overflows[i].value / float64(totals[i].Count) * totals[i].Time.Seconds()
			all += parts[c.PMU]
		}
	}
	amounts, byPMU := map[int]amount{}, map[string]float64{}
	for i, c := range counters {
		share := 1.0
		if part, onCore := parts[c.PMU]; onCore && len(parts) > 1 {
			share = part / cmp.Or(all, 1)
		}
		if c.Problem == "" && !c.TotalsOnly && totals[i].Time > 0 && (share > 0 || overflows[i].overflows > 0) {
			amounts[i], byPMU[c.PMU] = overflows[i], share*seconds
		}
	}
	m.add(counters, amounts, byPMU)
}

func (m *countSum) add(counters []profile.Counter, amounts map[int]amount, seconds map[string]float64) {
	for i, a := range amounts {
		if m.counts == nil {
			m.counts, m.byBits = map[string]uint64{}, map[int]float64{}
		}
		m.counts[counters[i].Name] += uint64(a.value)
		if counters[i].Role == profile.RoleCycles {
			m.countsCycles = true
			m.sawCycles = m.sawCycles || a.value > 0
		}
	}
	for _, pmu := range slices.Sorted(maps.Keys(seconds)) {
		m.addPMU(pmuCountsOf(counters, amounts, pmu, seconds[pmu]))
	}
}

func pmuCountsOf(counters []profile.Counter, amounts map[int]amount, pmu string, seconds float64) pmuCounts {
	s := pmuCounts{seconds: seconds, roles: map[profile.Role]amount{}}
	missing, kinds := map[profile.Role]bool{}, map[profile.Role][]flopKind{}
	for i, c := range counters {
		if c.PMU == pmu && c.Role != "" {
			a, counted := amounts[i]
			a.value *= c.Weight
			s.roles[c.Role] = s.roles[c.Role].plus(a)
			missing[c.Role] = missing[c.Role] || !counted
			kinds[c.Role] = append(kinds[c.Role], flopKind{a, c.Bits, c.Precision})
		}
	}
	maps.DeleteFunc(s.roles, func(role profile.Role, _ amount) bool { return missing[role] })
	for _, role := range []profile.Role{profile.RoleFlops, profile.RoleFlopKinds} {
		if _, whole := s.roles[role]; whole {
			s.kinds = kinds[role]
		}
	}
	backend, hasBackend := s.roles[profile.RoleBackendStalls]
	loads, hasLoads := s.roles[profile.RoleLoadWaits]
	if waits, hasWaits := s.roles[profile.RoleWaits]; hasBackend && hasLoads && hasWaits {
		backend.value *= min(loads.value/cmp.Or(waits.value, 1), 1)
		s.roles[profile.RoleMemoryStalls] = backend
	}
	return s
}

func (m *countSum) addPMU(s pmuCounts) {
	add := func(q *quotient, over, under amount) {
		*q = quotient{q.numerator.plus(over), q.denominator.plus(under), q.cycles + s.roles[profile.RoleCycles].overflows, q.seconds + s.seconds}
	}
	ratio := func(q *quotient, over, under profile.Role) {
		a, hasOver := s.roles[over]
		if b, hasUnder := s.roles[under]; hasOver && hasUnder {
			add(q, a, b)
		}
	}
	rate := func(q *quotient, role profile.Role) {
		if a, ok := s.roles[role]; ok {
			add(q, a, amount{s.seconds, s.roles[profile.RoleCycles].overflows})
		}
	}
	ratio(&m.ipc, profile.RoleInstructions, profile.RoleCycles)
	ratio(&m.stalls, profile.RoleMemoryStalls, profile.RoleCycles)
	ratio(&m.intensity, profile.RoleFlops, profile.RoleMemoryBytes)
	rate(&m.flops, profile.RoleFlops)
	rate(&m.bytes, profile.RoleMemoryBytes)

	var all, packed, double amount
	hasBits, hasPrecision := s.kinds != nil, s.kinds != nil
	for _, k := range s.kinds {
		all = all.plus(k.amount)
		hasBits = hasBits && k.bits != 0
		hasPrecision = hasPrecision && k.precision != 0
		if k.bits != profile.ScalarBits {
			packed = packed.plus(k.amount)
		}
		if k.precision == 64 {
			double = double.plus(k.amount)
		}
	}
	if hasPrecision {
		add(&m.double, double, all)
	}
	if hasBits {
		add(&m.vector, packed, all)
		for _, k := range s.kinds {
			m.byBits[k.bits] += k.value
		}
	}
}

// share returns a quotient of which a rough numerator will do, because it is read against 1.
func (m *countSum) share(q quotient) *float64 {
	if !m.divisible(q) {
		return nil
	}
	return new(min(q.numerator.value/q.denominator.value, 1))
}

func (m *countSum) value(q quotient, unit float64) *float64 {
	if n := q.numerator.overflows; !m.divisible(q) || m.fromOverflows && n > 0 && n < leastOverflows && q.cycles < manyCycles {
		return nil
	}
	return new(q.numerator.value / q.denominator.value / unit)
}

func (m *countSum) divisible(q quotient) bool {
	if m.fromOverflows {
		return q.denominator.value > 0 && q.cycles >= leastCycles && q.denominator.overflows >= leastOverflows
	}
	return q.denominator.value > 0 && q.seconds >= leastSeconds
}

// metrics returns nil if none is known.
func (m *countSum) metrics() *report.Metrics {
	r := report.Metrics{
		IPC: m.value(m.ipc, 1), GFlops: m.value(m.flops, 1e9), BytesPerSecond: m.value(m.bytes, 1), ArithmeticIntensity: m.value(m.intensity, 1),
		MemoryBoundShare: m.share(m.stalls), VectorShare: m.share(m.vector), DoubleShare: m.share(m.double),
	}
	if r.VectorShare != nil {
		if bits := stats.TopKeys(m.byBits, 1, cmp.Compare)[0]; bits > 0 {
			r.VectorBits = &bits
			if bits == profile.ScalarBits {
				r.VectorBits = new(0)
			}
		}
	}
	if r == (report.Metrics{}) {
		return nil
	}
	return &r
}
