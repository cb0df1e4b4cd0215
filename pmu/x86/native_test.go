//go:build linux && amd64

package x86

import (
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"unsafe"

	"golang.org/x/sys/cpu"
	"golang.org/x/sys/unix"
)

// tracee is a program that runs on the processor, one instruction at a time.
type tracee struct {
	*testing.T
	pid    int
	memory *os.File
}

func (p tracee) check(err error) {
	p.Helper()
	if err != nil {
		p.Fatal(err)
	}
}

func (p tracee) wait() {
	var status unix.WaitStatus
	_, err := unix.Wait4(p.pid, &status, 0, nil)
	p.check(err)
	if status.StopSignal() != unix.SIGTRAP {
		p.Fatalf("the program ended or got a signal: %#x", status)
	}
}

// trace builds a program, and runs it to its first int3.
func trace(t *testing.T, arguments ...string) tracee {
	if !cpu.X86.HasAVX2 || !cpu.X86.HasFMA || !cpu.X86.HasBMI2 {
		t.Skip("the comparison needs a processor with AVX2, FMA and BMI2")
	}
	program := filepath.Join(t.TempDir(), "program")
	if out, err := exec.Command("gcc", append(arguments, "-o", program, "-lm", "-Wl,-z,now")...).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	runtime.LockOSThread() // until the test's goroutine ends
	cmd := exec.Command(program)
	// The C library's AVX-512 routines use masks, which the machine does not follow.
	cmd.Env = []string{"GLIBC_TUNABLES=glibc.cpu.hwcaps=-AVX512F,-AVX512VL,-AVX512BW,-RTM"}
	cmd.SysProcAttr = &syscall.SysProcAttr{Ptrace: true}
	if err := cmd.Start(); err != nil {
		t.Skipf("cannot trace a child: %v", err)
	}
	t.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	p := tracee{T: t, pid: cmd.Process.Pid}
	p.wait()
	p.check(unix.PtraceCont(p.pid, 0))
	p.wait()
	var err error
	p.memory, err = os.Open(fmt.Sprintf("/proc/%d/mem", p.pid))
	p.check(err)
	t.Cleanup(func() { p.memory.Close() })
	return p
}

func (p tracee) state() *State {
	var r unix.PtraceRegs
	p.check(unix.PtraceGetRegs(p.pid, &r))
	s := &State{PC: r.Rip, Flags: r.Eflags, ThreadPointer: r.Fs_base, Registers: [16]uint64{
		r.Rax, r.Rcx, r.Rdx, r.Rbx, r.Rsp, r.Rbp, r.Rsi, r.Rdi, r.R8, r.R9, r.R10, r.R11, r.R12, r.R13, r.R14, r.R15,
	}}
	const lowHalves, highHalves = 160, 576
	var area [1024]byte
	vec := unix.Iovec{Base: &area[0], Len: uint64(len(area))}
	if _, _, errno := unix.Syscall6(unix.SYS_PTRACE, unix.PTRACE_GETREGSET, uintptr(p.pid), unix.NT_X86_XSTATE, uintptr(unsafe.Pointer(&vec)), 0, 0); errno != 0 {
		p.Fatal(errno)
	}
	for i := range s.Vectors {
		copy(s.Vectors[i][:16], area[lowHalves+16*i:])
		copy(s.Vectors[i][16:], area[highHalves+16*i:])
	}
	return s
}

// sameVector lets NaNs differ in their payloads, which decide no branch.
func sameVector(in *Inst, ours *vector, theirs [32]byte) bool {
	var native vector
	copy(native[:], theirs[:])
	for _, size := range []int{8, 4} {
		same := true
		for i := range min(max(in.width, 16), 32) / size {
			computes := !strings.Contains(in.String(), "MOV") && math.IsNaN(ours.float(i, size)) && math.IsNaN(native.float(i, size))
			same = same && (ours.get(i, size) == native.get(i, size) || computes)
		}
		if same {
			return true
		}
	}
	return false
}

// differences compares all that the machine claims to know, and counts the results that it does not.
func differences(m *Machine, in *Inst, native *State) (found []string, unknown int) {
	for i, want := range native.Registers {
		if got, trust := m.Register(i); trust == Unknown {
			unknown++
		} else if got != want {
			found = append(found, fmt.Sprintf("register %d is %#x, want %#x", i, got, want))
		}
	}
	// These leave the parity undefined, and the next ones the sign too. Intel's and AMD's processors differ there.
	if slices.Contains([]string{"ANDN", "BZHI", "BLSI", "BLSR", "BLSMSK"}, in.String()) {
		m.low = uint8(^native.Flags >> 2 & 1)
	}
	for condition, bit := range map[uint8]int{0: 11, 2: 0, 4: 6, 8: 7, 10: 2} {
		undefined := condition >= 8 && slices.Contains([]string{"BEXTR", "BSF", "BSR", "TZCNT", "LZCNT", "POPCNT"}, in.String())
		if undefined {
			m.resultTaint = lost
		}
		if got, t := m.evaluate(condition); t < firstLoad && got != (native.Flags>>bit&1 != 0) && !undefined {
			found = append(found, fmt.Sprintf("flag %d is %v", bit, got))
		}
	}
	if (in.op == opVector || in.op == opGather) && in.d < 16 {
		switch {
		case m.vectorTaints[in.d][2] >= firstLoad:
			unknown++
		case !sameVector(in, &m.vectors[in.d], native.Vectors[in.d]):
			found = append(found, fmt.Sprintf("vector %d is %x, want %x", in.d, m.vectors[in.d][:32], native.Vectors[in.d]))
		default:
			copy(m.vectors[in.d][:max(min(in.width, 32), 16)], native.Vectors[in.d][:])
		}
	}
	return found, unknown
}

// follow runs the machine beside the program up to its next int3, and passes each step to check.
func (p tracee) follow(check func(in *Inst, differences []string, unknown int)) (steps uint64) {
	s := p.state()
	s.StackStart, s.Stack = s.Registers[RSP]-128, make([]byte, 512)
	_, err := p.memory.ReadAt(s.Stack, int64(s.StackStart))
	p.check(err)
	m, wants := New(), new(Wants)
	wants.All()
	m.Start(s, p.memory, wants)
	for m.current.String() != "INT" {
		in := m.current
		if stop := m.Run(1, nil, nil); stop != Running {
			p.Fatalf("stopped (%d) at %s at %#x, after %d steps", stop, in, in.Address, m.Steps)
		}
		if m.current == in { // a string instruction
			continue
		}
		for s.PC == in.Address {
			p.check(unix.PtraceSingleStep(p.pid))
			p.wait()
			s = p.state()
		}
		if s.PC != m.current.Address {
			p.Fatalf("%s at %#x leads to %#x, want %#x", in, in.Address, m.current.Address, s.PC)
		}
		found, unknown := differences(m, in, s)
		check(in, found, unknown)
	}
	return m.Steps
}

func TestCompiledCodeRunsAsOnTheProcessor(t *testing.T) {
	for _, flags := range [][]string{{"-O0"}, {"-O2"}, {"-O3", "-march=x86-64-v2"}, {"-O3", "-march=x86-64-v3", "-mtune=skylake", "-ffast-math"}} {
		t.Run(fmt.Sprint(flags), func(t *testing.T) {
			unsure := 0
			steps := trace(t, append(flags, "testdata/emulated.c")...).follow(func(in *Inst, found []string, unknown int) {
				unsure += min(unknown, 1)
				if found != nil {
					t.Fatalf("after %s at %#x: %v", in, in.Address, found)
				}
			})
			if steps < 4000 || unsure > int(steps)/2 {
				t.Errorf("%d steps, of which %d left something unknown", steps, unsure)
			}
		})
	}
}
