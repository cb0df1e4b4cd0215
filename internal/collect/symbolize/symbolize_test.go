package symbolize

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gprof-mpi/gprof-mpi/internal/collect/elffile"
)

const program = `static inline int twice(volatile int *x) {
    return *x * *x;
}
static inline int sum(volatile int *x) {
    int s = twice(x);
    return s + twice(x + 1);
}
int outer(volatile int *x) {
    for (int i = 0; i < 9; i++)
        x[2] = sum(x);
    return 0;
}
`

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func compiled(t testing.TB, flags ...string) (path string, content []byte) {
	cmd := exec.Command("gcc", append(flags, "-O2", "-shared", "-nostdlib", "-Wl,-N", "a.c")...)
	cmd.Dir = t.TempDir()
	must(t, os.WriteFile(filepath.Join(cmd.Dir, "a.c"), []byte(program), 0o644))
	must(t, cmd.Run())
	path = filepath.Join(cmd.Dir, "a.out")
	content, err := os.ReadFile(path)
	must(t, err)
	return path, content
}

func TestFramesAgreeWithAddr2line(t *testing.T) {
	path, content := compiled(t, "-g")
	f, err := elffile.New(bytes.NewReader(content))
	must(t, err)
	table, err := New(f, Search{}, true)
	must(t, err)
	text, deepest := f.Section(".text"), 0
	for address := text.Addr; address < text.Addr+text.Size; address++ {
		out, err := exec.Command("addr2line", "-fie", path, fmt.Sprintf("%#x", address)).Output()
		var want, got []string
		for line := range strings.Lines(string(out)) {
			want = append(want, strings.Fields(line)[0])
		}
		frames := table.Frames(address)
		for _, frame := range frames {
			got = append(got, frame.Function, fmt.Sprint(frame.File, ":", frame.Line))
		}
		deepest = max(deepest, len(frames))
		if err != nil || strings.Join(got, " ") != strings.Join(want, " ") {
			t.Fatalf("%#x: got %v, want %v (%v)", address, got, want, err)
		}
	}
	if beyond := table.Frames(text.Addr + text.Size); deepest != 3 || beyond != nil {
		t.Errorf("%d frames at most, and %v after the code", deepest, beyond)
	}
}

func TestAnotherBuildsDebugFileIsRefused(t *testing.T) {
	path, content := compiled(t, "-Wl,--build-id=0xaabbccdd")
	f, _ := elffile.New(bytes.NewReader(content))
	for id, wanted := range map[string]bool{"0xaabbccdd": true, "0xaabbccde": false} {
		root := t.TempDir()
		_, debug := compiled(t, "-g", "-Wl,--build-id="+id)
		must(t, os.MkdirAll(filepath.Join(root, ".build-id/aa"), 0o755))
		must(t, os.WriteFile(filepath.Join(root, ".build-id/aa/bbccdd.debug"), debug, 0o644))
		if found, _ := (Search{path, []string{root}}).debugFile(f); (found != nil) != wanted {
			t.Errorf("build ID %s: found is %v", id, found != nil)
		}
	}
}

func FuzzFile(f *testing.F) {
	for _, flags := range []string{"-gdwarf-5", "-gdwarf-4", "-gz -g"} {
		_, content := compiled(f, strings.Fields(flags)...)
		f.Add(content)
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		file, err := elffile.New(bytes.NewReader(content))
		if err != nil {
			return
		}
		table, _ := New(file, Search{}, true)
		for address := uint64(0x100); address < 0x400; address += 8 {
			for _, frame := range table.Frames(address) {
				if frame.Function == "" {
					t.Errorf("a frame at %#x has no name", address)
				}
			}
		}
	})
}

func FuzzSplitFiles(f *testing.F) {
	path, content := compiled(f, "-g", "-gsplit-dwarf")
	split, _ := filepath.Glob(filepath.Join(filepath.Dir(path), "*.dwo"))
	seed, err := os.ReadFile(split[0])
	must(f, err)
	f.Add(seed)
	file, err := elffile.New(bytes.NewReader(content))
	must(f, err)
	f.Fuzz(func(t *testing.T, content []byte) {
		for _, name := range []string{split[0], path + ".dwp"} {
			must(t, os.WriteFile(name, content, 0o644))
		}
		table, _ := New(file, Search{Path: path}, true)
		if frames := table.Frames(file.Section(".text").Addr); len(frames) == 0 {
			t.Error("the symbol is lost")
		}
	})
}
