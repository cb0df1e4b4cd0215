package main

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/gprof-mpi/gprof-mpi/intercept/internal/calls"
)

// maxArguments is the length of MPI's longest argument list, MPI_Rget_accumulate's.
const maxArguments = 13

// parameters returns the C parameters of a call's wrapper. Open lists are
// filled up: forwarding words that were never passed does no harm.
func parameters(call calls.Call) []string {
	args := slices.Clone(call.Args)
	if n := len(args) - 1; n >= 0 && args[n] == "..." {
		for args = args[:n]; len(args) < maxArguments; {
			args = append(args, fmt.Sprintf("a%d", len(args)))
		}
	}
	return args
}

var placeholder = regexp.MustCompile(`[$@][a-z]+`)

// statements expands a rule's code into lines.
func statements(code string, call calls.Call, large bool, indent string) string {
	if code == "" {
		return ""
	}
	code = placeholder.ReplaceAllStringFunc(code, func(s string) string {
		arg := s[1:]
		if !slices.Contains(call.Args, arg) {
			panic(fmt.Sprintf("the rule of MPI_%s uses %s, which is not among its arguments", call.Name, s))
		}
		if s[0] == '@' {
			return arg
		}
		return convert(arg, large)
	})
	return indent + strings.ReplaceAll(code, "; ", ";\n"+indent) + ";\n"
}

func convert(arg string, large bool) string {
	switch role := calls.RoleOf(arg); {
	case role == calls.Int, role == calls.Count && !large:
		return "(int)" + arg
	case role == calls.Count, role == calls.Count64:
		return "(int64_t)" + arg
	case role == calls.Counts:
		return fmt.Sprintf("%s, %t", arg, large)
	case role == calls.Handle:
		return "gp_handle_of(" + arg + ")"
	}
	return arg
}

// definition returns a wrapper's C text, from its parameter list on.
func definition(call calls.Call, large bool) string {
	args := parameters(call)
	declared, passed := "void", "0"
	if len(args) > 0 {
		declared, passed = "gp_word "+strings.Join(args, ", gp_word "), strings.Join(args, ", ")
	}
	forward := "c.next(" + passed + ")"
	ifChecking := func(code string) string {
		if code == "" {
			return ""
		}
		return "    if (unlikely(gp_checking)) {\n" + statements(code, call, large, "        ") + "    }\n"
	}
	text := "(" + declared + ")\n{\n    struct gp_call c;\n    if (!GP_ENTER(&c)) {\n" +
		statements(call.Rule.Unrecorded, call, large, "        ") +
		"        return " + forward + ";\n    }\n" +
		statements(call.Rule.Before, call, large, "    ") + ifChecking(call.Rule.Check) +
		"    gp_start(&c);\n    gp_stop(&c, " + forward + ");\n" + ifChecking(call.Rule.Checked)
	if call.Rule.Success != "" {
		text += "    if (gp_succeeded(&c)) {\n" + statements(call.Rule.Success, call, large, "        ") + "    }\n"
	}
	return text + statements(call.Rule.After, call, large, "    ") + "    return gp_leave(&c);\n}\n"
}

// hot names the wrappers into which all helpers are inlined. The others are
// kept small, because every user compiles them.
var hot = strings.Fields("Send Isend Recv Irecv Wait Test Waitall Testany Iprobe Allreduce")

// bodies holds one wrapper for each distinct definition. An entry point tells
// its wrapper which function it stands for, so equal rows share one.
type bodies struct {
	names map[string]string
	text  bytes.Buffer
}

func (b *bodies) nameOf(call calls.Call, large bool) string {
	text := definition(call, large)
	if name, ok := b.names[text]; ok {
		return name
	}
	name := "gp_like_" + call.Name
	if large {
		name += "_c"
	}
	b.names[text] = name
	attribute := "cold"
	if slices.Contains(hot, name[len("gp_like_"):]) {
		attribute = "flatten"
	}
	fmt.Fprintf(&b.text, "\n__attribute__((%s)) int %s%s", attribute, name, text)
	return name
}

func wrappers() []byte {
	b, list := symbols()
	var out bytes.Buffer
	fmt.Fprintf(&out, "/* %s */\n", notice)
	for _, h := range []string{"activity", "bind", "bytes", "check", "datatype", "lifecycle", "object", "region", "request", "trace", "window"} {
		fmt.Fprintf(&out, "#include \"%s.h\"\n", h)
	}
	out.Write(b.text.Bytes())

	out.WriteString("\nconst struct gp_function gp_functions[GP_FUNCTIONS] = {\n")
	for _, call := range calls.All() {
		fmt.Fprintf(&out, "    {%q, %s},\n", call.Name, class(call))
	}
	out.WriteString("};\n\n")
	hidden := slices.DeleteFunc(list, func(s symbol) bool { return s.exported })
	for _, s := range hidden {
		fmt.Fprintf(&out, "extern const char %s[];\n", s.label())
	}
	out.WriteString("\nconst struct gp_redirect gp_redirects[] = {\n")
	for _, s := range hidden {
		fmt.Fprintf(&out, "    {%s, %d},\n", s.label(), s.number)
	}
	out.WriteString("    {NULL, 0},\n};\n")
	return out.Bytes()
}

// class says what is lost when only the Fortran entry of a call is seen.
func class(call calls.Call) string {
	switch {
	case call.Kind == calls.Lifecycle:
		return "GP_UNCOUNTED"
	case !call.Rule.OnlyMeets() && call.Kind != calls.Local && call.Kind != calls.Communicator:
		return "GP_HAS_BYTES"
	}
	return "GP_COUNTED"
}
