// Package keys makes a class's answer keys, by running its program once for each ID.
package keys

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/gprof-mpi/gprof-mpi/analyze"
	"github.com/gprof-mpi/gprof-mpi/internal/course/grade"
	"github.com/gprof-mpi/gprof-mpi/internal/course/sheet"
	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
	"github.com/gprof-mpi/gprof-mpi/profile"
)

// Placeholder stands for the ID in a command.
const Placeholder = "{id}"

// Batch says how to make keys.
type Batch struct {
	Sheet *sheet.Sheet
	Dir   string
	// Profiler is `gprof-mpi run` with its flags, and Command what follows those.
	Profiler, Command []string
	Job               int
	// Timeout bounds each run, unless it is 0.
	Timeout time.Duration
	Say     func(format string, args ...any)
}

// errForEveryID marks a failure that every other ID would have too.
var errForEveryID = errors.New("no key can be made")

// Make makes the keys that the folder lacks. An ID that fails does not stop the others.
func (b *Batch) Make(ctx context.Context, ids []string) error {
	if err := os.MkdirAll(b.Dir, 0o700); err != nil { // students share the machine
		return fmt.Errorf("cannot make the folder for the keys: %w; choose another with -o", err)
	}
	dir, err := os.Open(b.Dir)
	if err != nil {
		return fmt.Errorf("cannot open the folder for the keys: %w; choose another with -o", err)
	}
	defer dir.Close()
	// Some network file systems have no locks, and then we do without.
	if errors.Is(syscall.Flock(int(dir.Fd()), syscall.LOCK_EX|syscall.LOCK_NB), syscall.EWOULDBLOCK) {
		return fmt.Errorf("another gprof-mpi is making keys in %s; wait for it, or stop it", b.Dir)
	}
	if info, err := dir.Stat(); err == nil && info.Mode()&0o001 != 0 {
		b.Say("mind that other users can read %s; chmod 700 keeps them out", b.Dir)
	}
	todo, err := b.idsWithoutKey(ids)
	if err == nil {
		err = b.keepSheet()
	}
	if err == nil && len(todo) < len(ids) {
		err = checkPrograms(b.Dir)
	}
	if err != nil {
		return err
	}
	if done := len(ids) - len(todo); done > 0 {
		b.Say("%s has %s already, and lacks %d", b.Dir, human.Count(done, "key"), len(todo))
	}
	var failed []string
	began := time.Now()
	for i, id := range todo {
		key, err := b.makeKey(ctx, id)
		left := ""
		if i+1 < len(todo) {
			left = fmt.Sprintf(" (about %s left)", (time.Since(began) / time.Duration(i+1) * time.Duration(len(todo)-i-1)).Round(time.Second))
		}
		switch place := fmt.Sprintf("[%d/%d]", len(ids)-len(todo)+i+1, len(ids)); {
		case err == nil:
			b.Say("%s %s%s", place, strings.TrimSpace(string(key)), left)
		case ctx.Err() != nil:
			os.RemoveAll(b.scratch(id))
			return fmt.Errorf("stopped at ID %s; the same command goes on from there", id)
		case errors.Is(err, errForEveryID):
			return err
		default:
			failed = append(failed, id)
			b.Say("%s no key for %s: %v\nIts result and output are in %s", place, id, err, b.scratch(id))
		}
	}
	if failed != nil {
		return fmt.Errorf("there is no key for %s: %.200s; the same command tries those again", human.Count(len(failed), "ID"), strings.Join(failed, ", "))
	}
	b.Say("%s has a key for each ID", b.Dir)
	return nil
}

func (b *Batch) path(id string) string { return filepath.Join(b.Dir, id+".json") }

// scratch lies beside the keys, because every node of the job must be able to write there.
func (b *Batch) scratch(id string) string { return filepath.Join(b.Dir, ".run-"+id) }

// idsWithoutKey returns the IDs that still need a key. A file that is no key to this sheet is an error, and is never replaced.
func (b *Batch) idsWithoutKey(ids []string) (todo []string, err error) {
	for _, id := range ids {
		if info, err := os.Stat(b.path(id)); err != nil || info.Size() == 0 {
			todo = append(todo, id)
			continue
		}
		fields, err := grade.ReadAnswers(b.path(id))
		if field := grade.FirstUnanswered(fields, b.Sheet.Questions); err == nil && field != "" {
			err = fmt.Errorf("it has no %s", field)
		}
		if err != nil {
			return nil, fmt.Errorf("%s is no key to this sheet: %w; remove it, or choose another folder with -o", b.path(id), err)
		}
	}
	return todo, nil
}

// keepSheet stores any but the default sheet beside the keys, for grading, and so that one folder never mixes two.
func (b *Batch) keepSheet() error {
	kept, err := grade.SheetOf(b.Dir)
	if err == nil && kept == nil {
		kept, err = sheet.Load("", "")
	}
	if err != nil || kept.Text() == b.Sheet.Text() {
		return err
	}
	entries, _ := os.ReadDir(b.Dir)
	if slices.ContainsFunc(entries, func(e os.DirEntry) bool { return e.Name()[0] != '.' && filepath.Ext(e.Name()) == ".json" }) {
		return fmt.Errorf("the keys in %s were made with another sheet or function; choose another folder with -o", b.Dir)
	}
	return os.WriteFile(filepath.Join(b.Dir, grade.SheetFile), []byte(b.Sheet.Text()), 0o666)
}

func (b *Batch) makeKey(ctx context.Context, id string) ([]byte, error) {
	scratch := b.scratch(id)
	if err := b.run(ctx, id, scratch); err != nil {
		return nil, err
	}
	p, err := profile.Open(filepath.Join(scratch, "result"), nil)
	if err != nil {
		return nil, err
	}
	report, err := analyze.Analyze(p, analyze.Options{Job: b.Job, Now: time.Now()})
	if err != nil {
		return nil, err
	}
	answers, err := b.Sheet.Answer(report)
	if err != nil {
		return nil, err
	}
	if unanswered := answers.Unanswered(); len(unanswered) > 0 {
		return nil, errors.New(strings.TrimSuffix(unanswered[0].String(), "."))
	}
	key := []byte(answers.JSON(id))
	draft := filepath.Join(scratch, "key")
	err = recordPrograms(b.Dir, p.Jobs[report.Job.Number-1])
	if err == nil {
		err = os.WriteFile(draft, key, 0o666)
	}
	if err == nil {
		err = os.Rename(draft, b.path(id))
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w; free some space", errForEveryID, err)
	}
	os.RemoveAll(scratch)
	return key, nil
}

func (b *Batch) run(ctx context.Context, id, scratch string) error {
	os.RemoveAll(scratch)
	err := os.Mkdir(scratch, 0o777)
	var output *os.File
	if err == nil {
		output, err = os.Create(filepath.Join(scratch, "output.txt"))
	}
	if err != nil {
		return fmt.Errorf("%w: %w; choose a writable folder with -o", errForEveryID, err)
	}
	defer output.Close()
	if b.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, b.Timeout)
		defer cancel()
	}
	args := slices.Concat(b.Profiler[1:], []string{"--quiet", "--output", filepath.Join(scratch, "result"), "--"})
	for _, arg := range b.Command {
		args = append(args, strings.ReplaceAll(arg, Placeholder, id))
	}
	cmd := exec.CommandContext(ctx, b.Profiler[0], args...)
	cmd.Stdout, cmd.Stderr = output, output
	// In a group of its own, one signal reaches a script and the launcher that it has started.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.WaitDelay = 15 * time.Second
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	err = cmd.Run()
	if ctx.Err() != nil && cmd.Process != nil {
		endGroup(cmd.Process.Pid)
	}
	switch {
	case err == nil:
		return nil
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return fmt.Errorf("it ran for longer than %s", b.Timeout)
	}
	lastOutput := tailOf(output)
	if _, notStarted := profile.ReadRun(filepath.Join(scratch, "result")); notStarted != nil && ctx.Err() == nil {
		os.RemoveAll(scratch)
		problem := errors.New(cmp.Or(strings.TrimPrefix(lastOutput, "gprof-mpi: "), err.Error()))
		if strings.Contains(b.Command[0], Placeholder) { // each ID has a program of its own
			return problem
		}
		return fmt.Errorf("%w: %w", errForEveryID, problem)
	}
	lines := slices.DeleteFunc(strings.Split(lastOutput, "\n"), func(line string) bool { return strings.HasPrefix(line, "gprof-mpi: ") })
	return fmt.Errorf("the command failed (%w)%s", err, strings.TrimSuffix(": "+strings.Join(lines[max(len(lines)-1, 0):], ""), ": "))
}

// endGroup gives what is left of a command's process group a few seconds to go.
func endGroup(leader int) {
	for deadline := time.Now().Add(5 * time.Second); syscall.Kill(-leader, 0) == nil; time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			_ = syscall.Kill(-leader, syscall.SIGKILL) // it may just have gone
			return
		}
	}
}

// tailOf returns the last of what has been written to a file.
func tailOf(f *os.File) string {
	end := make([]byte, 1000)
	size, _ := f.Seek(0, io.SeekEnd)
	n, _ := f.ReadAt(end, max(size-int64(len(end)), 0))
	return strings.TrimSpace(string(end[:n]))
}
