package report

import (
	"cmp"
	"fmt"
	"strings"
)

// GPUActivity is what a rank or a job did on GPUs. Kernels and copies are of the processes' whole lives.
type GPUActivity struct {
	Kernels        []GPUKernel `json:"kernels"`
	Copies         []GPUCopy   `json:"copies"`
	KernelSeconds  float64     `json:"kernel_seconds"`
	CopySeconds    float64     `json:"copy_seconds"`
	BlockedSeconds float64     `json:"blocked_seconds"` // the wall time in which any thread was in a call that copies or waits for a GPU
	Devices        []GPUDevice `json:"devices"`
	DroppedRecords uint64      `json:"dropped_records"`
	Incomplete     bool        `json:"incomplete"` // tracing missed kernels or copies, so all their counts and times are lower bounds
}

// GPUWork adds up kernels or copies. Its times are the device's, and nil if none was timed.
type GPUWork struct {
	Calls        uint64   `json:"calls"`
	Seconds      *float64 `json:"seconds"` // on the device; nil if none was timed
	MinSeconds   *float64 `json:"min_seconds"`
	MaxSeconds   *float64 `json:"max_seconds"`
	UntimedCalls uint64   `json:"untimed_calls"` // among the calls, and not in the times
}

// GPUKernel is all launches of the functions with one name.
type GPUKernel struct {
	Name string `json:"name"`
	GPUWork
}

// GPUCopy is all copies in one direction.
type GPUCopy struct {
	Direction string `json:"direction" jsonschema:"enum=host-to-device,enum=device-to-host,enum=device-to-device,enum=peer-to-peer,enum=host-to-host,enum=unknown"`
	GPUWork
	Bytes           uint64   `json:"bytes"`
	BytesPerSecond  *float64 `json:"bytes_per_second"`
	PageableBytes   uint64   `json:"pageable_bytes"`   // the part whose host memory was not pinned
	PageableSeconds float64  `json:"pageable_seconds"` // the part whose host memory was not pinned
}

// GPUDevice is a GPU, and the ranks that used it.
type GPUDevice struct {
	Host        string   `json:"host"`
	Name        string   `json:"name,omitempty"`
	UUID        string   `json:"uuid,omitempty"`
	PCIBusID    string   `json:"pci_bus_id,omitempty"`
	Index       int      `json:"index"` // its number in the first of the ranks
	Ranks       []int    `json:"ranks"`
	BusySeconds *float64 `json:"busy_seconds"`
	BusyShare   *float64 `json:"busy_share" jsonschema:"maximum=1"` // the part of the wall time in which it ran anything for them
	// For several ranks the busy time is the sum of theirs, and so an estimate: the device's clock runs on while
	// another rank has its turn. It is one too, and a lower bound, where records are missing.
	Estimated bool `json:"estimated"`
}

// String names the GPU and its host.
func (d GPUDevice) String() string {
	return fmt.Sprintf("%s on %s", strings.TrimSpace(cmp.Or(d.Name, "GPU")+" "+cmp.Or(d.PCIBusID, fmt.Sprint(d.Index))), d.Host)
}
