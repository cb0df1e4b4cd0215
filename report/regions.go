package report

// Region is the time within one name of MPI_Pcontrol, nested regions included.
type Region struct {
	Name           string     `json:"name"`
	Ranks          int        `json:"ranks"`
	WallSeconds    float64    `json:"wall_seconds"` // the largest over ranks; the other figures are sums
	Entries        uint64     `json:"entries"`
	WaitingSeconds *float64   `json:"waiting_seconds"`
	Functions      []Function `json:"functions"`
	Hotspots       []Share    `json:"hotspots" jsonschema:"nullable"`
	ComputeSeconds *float64   `json:"compute_seconds"` // nil if the report has unseen calls
	MPISeconds     *float64   `json:"mpi_seconds"`     // nil if the report has unseen calls
}
