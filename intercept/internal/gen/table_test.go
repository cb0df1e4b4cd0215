package main

import (
	"debug/elf"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gprof-mpi/gprof-mpi/intercept/calls"
	"github.com/gprof-mpi/gprof-mpi/test/mpitest"
)

// cName matches C functions, and not callbacks such as MPI_DUP_FN or Fortran's MPI_SEND.
var cName = regexp.MustCompile(`^MPIX?_[A-Z][a-z_]+[a-z0-9_]*$`)

func TestTableCoversEachLibrary(t *testing.T) {
	_, ours := symbols()
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		f, err := elf.Open(m.Library)
		if err != nil {
			t.Fatal(err)
		}
		defer f.Close()
		theirs, err := f.DynamicSymbols()
		if err != nil {
			t.Fatal(err)
		}
		for _, s := range theirs {
			if s.Section == elf.SHN_UNDEF || elf.ST_TYPE(s.Info) != elf.STT_FUNC {
				continue
			}
			wrapped := slices.ContainsFunc(ours, func(o symbol) bool { return o.name == s.Name })
			if cName.MatchString(s.Name) && !wrapped && !omitted(s.Name) {
				t.Errorf("%s is neither in the table nor among the omissions", s.Name)
			}
		}
	})
}

func omitted(name string) bool {
	return slices.ContainsFunc(calls.Omissions(), func(o calls.Omission) bool {
		return regexp.MustCompile("^(" + o.Pattern + ")$").MatchString(name)
	})
}

var prototype = regexp.MustCompile(`\bint\s+MPI_(\w+)\s*\(([^()]*)\)`)

// TestArgumentsMatchEachHeader checks the number of arguments, and the type of each that is read.
func TestArgumentsMatchEachHeader(t *testing.T) {
	table := map[string]calls.Call{}
	for _, call := range calls.All() {
		if _, twice := table[call.Name]; twice {
			t.Errorf("MPI_%s has two rows", call.Name)
		}
		table[call.Name] = call
	}
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		cmd := exec.Command(m.CC[0], append(m.CC[1:], "-E", "-P", "-x", "c", "-")...)
		cmd.Stdin = strings.NewReader("#include <mpi.h>\n")
		header, err := cmd.Output()
		if err != nil {
			t.Fatal(err)
		}
		checked := 0
		for _, match := range prototype.FindAllStringSubmatch(string(header), -1) {
			name, large := strings.CutSuffix(match[1], "_c")
			if call, ok := table[name]; ok {
				checked++
				checkArguments(t, call, large, strings.Split(match[2], ","))
			}
		}
		if checked < 300 {
			t.Errorf("only %d prototypes were found", checked)
		}
	})
}

func checkArguments(t *testing.T, call calls.Call, large bool, declared []string) {
	declared = slices.DeleteFunc(declared, func(d string) bool { return d == "void" })
	if n := len(parameters(call)); n < len(declared) || n > len(declared) && !slices.Contains(call.Args, "...") {
		t.Errorf("MPI_%s has the arguments %v, not %v", call.Name, declared, call.Args)
		return
	}
	count := "int"
	if large {
		count = "MPI_Count"
	}
	for i, arg := range call.Args {
		want := map[calls.Role]string{
			calls.Int: `(const )?int \w+`, calls.Count: count + ` \w+`, calls.Count64: `(MPI_Count|int) \w+`,
			calls.Counts: `const ` + count + ` (\*\w+|\w+\[\])`,
			calls.Handle: `(?i)MPI_(Data)?` + strings.TrimPrefix(strings.TrimPrefix(arg, "send"), "recv") + ` \w+`,
		}[calls.RoleOf(arg)]
		switch {
		case arg == "status" || arg == "request" || arg == "message":
			want = `(?i)MPI_` + arg + ` ?(\* ?\w+|\w+\[\])`
		case strings.HasPrefix(arg, "new"):
			want = `(?i)MPI_` + arg[3:] + ` ?\* ?\w+`
		case want == "":
			continue
		}
		if got := strings.Join(strings.Fields(declared[i]), " "); !regexp.MustCompile("^" + want + "$").MatchString(got) {
			t.Errorf("MPI_%s: %s is declared as %q", call.Name, arg, got)
		}
	}
}
