package analyze

import (
	"cmp"
	"maps"
	"slices"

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

// stint is what was counted of something on one PMU.
type stint struct {
	seconds float64
	roles   map[profile.Role]amount // only those of which no counter is missing
	kinds   []flopKind
}

type flopKind struct {
	amount
	bits, precision int
}

// quotient adds up the two sides of a metric, over the stints that have both.
type quotient struct {
	over, under amount
	cycles      uint64 // overflows
	seconds     float64
}

// meter adds up counts, of any number of threads and nodes.
type meter struct {
	counts  map[string]uint64
	sampled bool // the counts come from overflows
	// onCores says that cycles were counted, and ticked that there were any.
	onCores, ticked bool

	ipc, flops, bytes, intensity, stalls, vector, double quotient
	byBits                                               map[int]float64
}

func (m *meter) merge(o *meter) {
	if m.counts == nil && o.counts != nil {
		m.counts, m.byBits = map[string]uint64{}, map[int]float64{}
	}
	addAll(m.counts, o.counts)
	addAll(m.byBits, o.byBits)
	m.sampled, m.onCores, m.ticked = m.sampled || o.sampled, m.onCores || o.onCores, m.ticked || o.ticked
	theirs := o.quotients()
	for i, q := range m.quotients() {
		*q = quotient{q.over.plus(theirs[i].over), q.under.plus(theirs[i].under), q.cycles + theirs[i].cycles, q.seconds + theirs[i].seconds}
	}
}

func (m *meter) quotients() []*quotient {
	return []*quotient{&m.ipc, &m.flops, &m.bytes, &m.intensity, &m.stalls, &m.vector, &m.double}
}

// addTotals adds one thread.
func (m *meter) addTotals(counting *profile.Counting, totals profile.ThreadCounts) {
	amounts, seconds := map[int]amount{}, map[string]float64{}
	for _, total := range totals {
		pmu := counting.Counters[total.Counter].PMU
		amounts[total.Counter] = amounts[total.Counter].plus(amount{value: float64(total.Count)})
		seconds[pmu] = max(seconds[pmu], total.Time.Seconds())
	}
	m.add(counting.Counters, amounts, seconds)
}

// addFunction adds one rank's overflows in a function. The totals are that rank's, by counter.
func (m *meter) addFunction(counters []profile.Counter, totals []profile.ThreadCount, overflows map[int]amount, seconds float64) {
	m.sampled = true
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

func (m *meter) add(counters []profile.Counter, amounts map[int]amount, seconds map[string]float64) {
	for i, a := range amounts {
		if m.counts == nil {
			m.counts, m.byBits = map[string]uint64{}, map[int]float64{}
		}
		m.counts[counters[i].Name] += uint64(a.value)
		if counters[i].Role == profile.RoleCycles {
			m.onCores, m.ticked = true, m.ticked || a.value > 0
		}
	}
	for _, pmu := range slices.Sorted(maps.Keys(seconds)) {
		m.addStint(stintOf(counters, amounts, pmu, seconds[pmu]))
	}
}

func stintOf(counters []profile.Counter, amounts map[int]amount, pmu string, seconds float64) stint {
	s := stint{seconds: seconds, roles: map[profile.Role]amount{}}
	missing, kinds := map[profile.Role]bool{}, map[profile.Role][]flopKind{}
	for i, c := range counters {
		if c.PMU == pmu && c.Role != "" {
			a, counted := amounts[i]
			a.value *= c.Weight
			s.roles[c.Role], missing[c.Role] = s.roles[c.Role].plus(a), missing[c.Role] || !counted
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

func (m *meter) addStint(s stint) {
	add := func(q *quotient, over, under amount) {
		*q = quotient{q.over.plus(over), q.under.plus(under), q.cycles + s.roles[profile.RoleCycles].overflows, q.seconds + s.seconds}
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
		all, hasBits, hasPrecision = all.plus(k.amount), hasBits && k.bits != 0, hasPrecision && k.precision != 0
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
func (m *meter) share(q quotient) *float64 {
	if !m.divisible(q) {
		return nil
	}
	return new(min(q.over.value/q.under.value, 1))
}

func (m *meter) value(q quotient, unit float64) *float64 {
	if n := q.over.overflows; !m.divisible(q) || m.sampled && n > 0 && n < leastOverflows && q.cycles < manyCycles {
		return nil
	}
	return new(q.over.value / q.under.value / unit)
}

func (m *meter) divisible(q quotient) bool {
	if m.sampled {
		return q.under.value > 0 && q.cycles >= leastCycles && q.under.overflows >= leastOverflows
	}
	return q.under.value > 0 && q.seconds >= leastSeconds
}

// metrics returns nil if none is known.
func (m *meter) metrics() *report.Metrics {
	r := report.Metrics{
		IPC: m.value(m.ipc, 1), GFlops: m.value(m.flops, 1e9), BytesPerSecond: m.value(m.bytes, 1), ArithmeticIntensity: m.value(m.intensity, 1),
		MemoryBoundShare: m.share(m.stalls), VectorShare: m.share(m.vector), DoubleShare: m.share(m.double),
	}
	if r.VectorShare != nil {
		if bits := largest(m.byBits, 1, cmp.Compare)[0]; bits > 0 {
			if r.VectorBits = &bits; bits == profile.ScalarBits {
				r.VectorBits = new(0)
			}
		}
	}
	if r == (report.Metrics{}) {
		return nil
	}
	return &r
}
