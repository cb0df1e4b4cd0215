package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// execute runs a command in dir, for a limited time, and returns its stdout.
func (b *bench) execute(ctx context.Context, dir string, command ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute+time.Duration(20*b.seconds*float64(time.Second)))
	defer cancel()
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), "OMPI_ALLOW_RUN_AS_ROOT=1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1",
		"OMPI_MCA_pml=ob1", "OMPI_MCA_btl=^tcp,openib,ofi,uct", "UCX_TLS=self,sm", "OPENBLAS_NUM_THREADS=1")
	// A launcher ends its ranks when it is asked to stop, but not when it is killed.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = 10 * time.Second
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if ctx.Err() != nil && cmd.Process != nil {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
		err = ctx.Err()
	}
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", filepath.Base(command[0]), err, &stderr)
	}
	return string(out), nil
}

// launch runs dir's program without the profiler.
func (b *bench) launch(ctx context.Context, dir string, ranks int, args ...string) (string, error) {
	return b.execute(ctx, dir, append([]string{"mpirun" + b.mpi, "--bind-to", "core", "-n", strconv.Itoa(ranks), program}, args...)...)
}
