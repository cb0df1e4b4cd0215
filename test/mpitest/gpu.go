package mpitest

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

// CUDAFolder returns where scripts/setup has put NVIDIA's headers and CUPTI.
func CUDAFolder(t *testing.T, release int) string {
	root := Repository(".cache/cuda", fmt.Sprint(release))
	if _, err := os.Stat(root + "/done"); err != nil {
		t.Skipf("NVIDIA's headers of CUDA %d are missing; `make test` installs them on x86-64 if there is micromamba", release)
	}
	return root + "/targets/x86_64-linux"
}

// SimulateGPU returns a sandbox with a driver and a CUPTI that are built with those headers.
func SimulateGPU(t *testing.T, release int) *Sandbox {
	include := CUDAFolder(t, release) + "/include"
	s := New(t, OpenMPI())
	library := func(name, source string, more ...string) {
		s.Compile([]string{"gcc"}, name, "cuda/"+source, append([]string{"-isystem", include, "-shared", "-fPIC", "-Wl,-soname," + filepath.Base(name)}, more...)...)
	}
	s.Must("mkdir", "-p", "toolkit/extras/CUPTI/lib64")
	library("libcuda.so.1", "simulated_driver.c")
	library(fmt.Sprint("toolkit/extras/CUPTI/lib64/libcupti.so.", release), "simulated_cupti.c", "./libcuda.so.1")
	s.Env = append(s.Env, "CUDA_HOME="+s.Path("toolkit"), "LD_LIBRARY_PATH="+s.Dir)
	s.CUDAFlags = []string{"-isystem", include, "./libcuda.so.1"}
	return s
}

// BuildSAXPY builds testdata/cuda/saxpy.cu for the simulated GPU, as ./app.
func (s *Sandbox) BuildSAXPY() {
	s.Compile(append(slices.Clone(s.MPI.CXX), "-x", "c++"), "app", "cuda/saxpy.cu", append([]string{"-x", "none", "-rdynamic"}, s.CUDAFlags...)...)
}
