//go:build linux && !reader

package main

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/gprof-mpi/gprof-mpi/internal/course/keys"
	"github.com/gprof-mpi/gprof-mpi/internal/course/sheet"
)

func (f *answerFlags) checkKeys(args []string) error {
	switch {
	case f.output == "" || f.output == "-":
		return errors.New("--ids needs a folder for the keys, as in: -o keys")
	case !slices.ContainsFunc(args, func(arg string) bool { return strings.Contains(arg, keys.Placeholder) }):
		return errors.New("--ids needs a command with {id} in it, as in: -- ./run.sh {id}")
	}
	return nil
}

func (f *answerFlags) makeKeys(s *sheet.Sheet, command []string) error {
	ids, err := keys.ReadIDs(f.ids)
	if err != nil {
		return err
	}
	executable, _, err := findLibrary(false)
	if err != nil {
		return err
	}
	b := keys.Batch{Sheet: s, Dir: f.output, Profiler: []string{executable, "run"}, Command: command, Job: f.job, Timeout: f.timeout, Say: say}
	if f.ranks > 0 {
		b.Profiler = append(b.Profiler, "-n", strconv.Itoa(f.ranks))
	}
	// Under nohup, a hang-up must stay ignored.
	ctx, stop := signal.NotifyContext(context.Background(),
		append(slices.DeleteFunc([]os.Signal{syscall.SIGINT, syscall.SIGHUP}, signal.Ignored), syscall.SIGTERM)...)
	defer stop()
	return b.Make(ctx, ids)
}
