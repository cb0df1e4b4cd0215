// Package layout defines the memory that a rank shares with its collector.
//
// The C header is generated from these types, with an assertion on every size
// and offset. The layout is private to one build: results never contain it.
// Its tables bound the memory of a rank, and pages that are never used are never allocated.
// Each source has a file here, and its fields in Segment. Fields are ordered
// so that neither language adds padding.
package layout

// Segment is the whole shared memory of a process.
type Segment struct {
	Header   Header
	States   [MaxThreads]States
	OpenMP   OpenMPSection
	Threads  [MaxThreads]Thread
	Totals   [MaxFunctions]Counts // by function, for calls that got no entry
	Entries  [MaxEntries]Entry
	Comms    [MaxComms]Comm
	Modules  [MaxModules]Module
	Rings    [MaxRings]Ring
	Timeline Timeline
	Regions  [MaxRegions]Region
	Plan     Plan
	Pair     Pair
	GPU      GPUSection
	Awaited  [MaxThreads]Awaited
	Lanes    [MaxLanes]Lane
	Requests [MaxRequests]Request
	Check    CheckSection
	Events   EventRing
	Paths    Catalog
	Python   PythonLayout
	Codes    Catalog
	IO       FileSection
}
