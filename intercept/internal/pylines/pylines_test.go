package pylines

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// describe prints the tables of a module of the standard library, with the lines that CPython itself reads from them.
const describe = `
import argparse, dis, json, sys
def codes(code):
    yield code
    for constant in code.co_consts:
        if isinstance(constant, type(code)):
            yield from codes(constant)
def starts(code):
    if sys.version_info < (3, 10):
        return list(dis.findlinestarts(code))
    return [(at, line or 0) for start, end, line in code.co_lines() for at in range(start, end, 2)]
print(json.dumps([
    dict(Minor=sys.version_info[1], First=c.co_firstlineno, Lines=starts(c),
         Table=list(c.co_lnotab if sys.version_info < (3, 10) else c.co_linetable))
    for c in codes(compile(open(argparse.__file__).read(), "a.py", "exec"))]))
`

func TestLinesAgreeWithCPython(t *testing.T) {
	for _, version := range []string{"3.9", "3.10", "3.11", "3.12", "3.13", "3.14"} {
		t.Run(version, func(t *testing.T) {
			python := filepath.Join(os.Getenv("GPROF_MPI_TEST_PYTHONS"), version, "bin/python")
			if _, err := os.Stat(python); err != nil {
				t.Skip("it needs conda-forge's Python, which `make test` installs if there is micromamba")
			}
			out, err := exec.Command(python, "-c", describe).Output()
			var codes []struct {
				Minor, First int
				Lines        [][2]int
				Table        []uint8
			}
			if err != nil || json.Unmarshal(out, &codes) != nil || len(codes) < 100 {
				t.Fatalf("%d functions: %v", len(codes), err)
			}
			for _, c := range codes {
				table := Parse(c.Table, c.First, c.Minor)
				for _, at := range c.Lines {
					if got := table.At(at[0]); got != at[1] {
						t.Fatalf("byte %d of the function at line %d is at line %d, not %d", at[0], c.First, at[1], got)
					}
				}
			}
		})
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte{0xf0, 0x43, 0x01, 0x00, 0xd8, 4, 5}, 11, 2)
	f.Fuzz(func(t *testing.T, data []byte, minor, offset int) {
		if line := Parse(data, 1, minor).At(offset); line < 0 {
			t.Error(line)
		}
	})
}
