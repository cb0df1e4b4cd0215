package stacks

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/gprof-mpi/gprof-mpi/intercept"
	"github.com/gprof-mpi/gprof-mpi/profile"
)

// waitingForGPU stands for the code in which NVIDIA's driver spins, which has no names.
var waitingForGPU = codeAddress{address: 1}

// markGPUWait puts waitingForGPU in the place of the driver and whatever it called, if the thread was waiting there.
func markGPUWait(sample *intercept.Sample, stack []codeAddress) []codeAddress {
	if !sample.Blocked || sample.Function != profile.None {
		return stack
	}
	driverFrames := 0
	for i, p := range stack {
		if p.module == nil || strings.HasPrefix(filepath.Base(p.module.path), "libcuda.so") {
			driverFrames = i + 1
		}
	}
	return slices.Replace(stack, 0, driverFrames, waitingForGPU)
}

// nameGPUWait takes a location that is in no module.
func nameGPUWait(l *profile.Location) {
	if l.Address == waitingForGPU.address {
		l.Frames = []profile.Frame{{Function: profile.WaitingForGPU}}
	}
}
