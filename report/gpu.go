package report

import (
	"cmp"
	"fmt"
	"strings"
)

// GPUActivity is what a rank or a job did on GPUs. Kernels and copies are of the processes' whole lives.
type GPUActivity struct {
	Kernels       []GPUKernel `json:"kernels"`
	Copies        []GPUCopy   `json:"copies"`
	KernelSeconds float64     `json:"kernel_seconds"`
	CopySeconds   float64     `json:"copy_seconds"`
	// BlockedSeconds is the wall time in which any thread was in a call that copies or waits for a GPU.
	BlockedSeconds float64     `json:"blocked_seconds"`
	Devices        []GPUDevice `json:"devices"`
	DroppedRecords uint64      `json:"dropped_records"`
	// Incomplete says that tracing missed kernels or copies, so that all their counts and times are lower bounds.
	Incomplete bool `json:"incomplete"`
}

// GPUWork adds up kernels or copies. Its times are the device's, and nil if none was timed.
type GPUWork struct {
	Calls      uint64   `json:"calls"`
	Seconds    *float64 `json:"seconds"`
	MinSeconds *float64 `json:"min_seconds"`
	MaxSeconds *float64 `json:"max_seconds"`
	// UntimedCalls are among Calls, and not in the times.
	UntimedCalls uint64 `json:"untimed_calls"`
}

// GPUKernel is all launches of the functions with one name.
type GPUKernel struct {
	Name string `json:"name"`
	GPUWork
}

// GPUCopy is all copies in one direction.
type GPUCopy struct {
	Direction string `json:"direction"`
	GPUWork
	Bytes          uint64   `json:"bytes"`
	BytesPerSecond *float64 `json:"bytes_per_second"`
	// These are the parts whose host memory was not pinned.
	PageableBytes   uint64  `json:"pageable_bytes"`
	PageableSeconds float64 `json:"pageable_seconds"`
}

// GPUDevice is a GPU, and the ranks that used it.
type GPUDevice struct {
	Host     string `json:"host"`
	Name     string `json:"name,omitempty"`
	UUID     string `json:"uuid,omitempty"`
	PCIBusID string `json:"pci_bus_id,omitempty"`
	// Index is its number in the first of the ranks.
	Index int   `json:"index"`
	Ranks []int `json:"ranks"`
	// BusyShare is the part of the wall time in which it ran anything for them. For several ranks it
	// is the sum of theirs, and so Estimated: the device's clock runs on while another rank has its turn.
	// It is Estimated too, and a lower bound, where records are missing.
	BusySeconds *float64 `json:"busy_seconds"`
	BusyShare   *float64 `json:"busy_share"`
	Estimated   bool     `json:"estimated"`
}

// String names the GPU and its host.
func (d GPUDevice) String() string {
	return fmt.Sprintf("%s on %s", strings.TrimSpace(cmp.Or(d.Name, "GPU")+" "+cmp.Or(d.PCIBusID, fmt.Sprint(d.Index))), d.Host)
}
