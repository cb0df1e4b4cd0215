package human

import (
	"math"
	"os/exec"
	"strings"
	"testing"

	"pgregory.net/rapid"

	_ "github.com/gprof-mpi/gprof-mpi/test/seeded"
)

func TestNumbers(t *testing.T) {
	for _, c := range [][2]string{
		{Seconds(0.99996), "1.00 s"}, {Seconds(0.0123), "12.3 ms"}, {Seconds(42e-9), "42 ns"}, {Seconds(86400), "86400 s"},
		{Bytes(999), "999 B"}, {Bytes(999_999), "1.00 MB"}, {Bytes(math.MaxUint64), "18.4 EB"},
		{Percent(0.001), "<1%"}, {Percent(0.999), ">99%"}, {Percent(1), "100%"}, {Percent(0), "0%"},
		{Number(1234567), "1,234,567"}, {Number(-123), "-123"}, {Count(1, "rank"), "1 rank"},
		{Ranks([]int{0, 4, 5, 6, 7}), "ranks 0, 4-7"}, {List([]int{3, 1}), "3, 1"}, {Token("../a b"), ".._a_b"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}

func TestBashReadsCommandsBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		arg := rapid.StringOf(rapid.RuneFrom([]rune("a '\"\\$`*~#\n\x1bé\u202e"))).Draw(t, "argument")
		line := Command("printf", "[%s]", arg)
		cmd := exec.Command("bash", "-c", line)
		cmd.Env = []string{"LANG=C.UTF-8"}
		if out, err := cmd.Output(); err != nil || string(out) != "["+arg+"]" || strings.ContainsAny(line, "\n\x1b\u202e") {
			t.Fatalf("%s gave %q, %v", line, out, err)
		}
	})
}
