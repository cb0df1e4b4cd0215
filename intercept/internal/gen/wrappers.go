package main

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/gprof-mpi/gprof-mpi/intercept/calls"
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

// expand replaces the placeholders in a rule's code.
func expand(code string, call calls.Call, large bool) string {
	return placeholder.ReplaceAllStringFunc(code, func(s string) string {
		arg := s[1:]
		if !slices.Contains(call.Args, arg) {
			panic(fmt.Sprintf("the rule of MPI_%s uses %s, which is not among its arguments", call.Name, s))
		}
		if s[0] == '@' {
			return arg
		}
		return convert(arg, large)
	})
}

// lines gives each statement of a rule's code a line.
func lines(code string) string {
	if code == "" {
		return ""
	}
	return strings.ReplaceAll(code, "; ", ";\n") + ";\n"
}

func indented(text string) string {
	var b strings.Builder
	for line := range strings.Lines(text) {
		b.WriteString("    " + line)
	}
	return b.String()
}

// when returns a block that runs on a condition, or nothing for an empty one.
func when(condition, text string) string {
	if text == "" {
		return ""
	}
	return "if (" + condition + ") {\n" + indented(text) + "}\n"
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
	rule, forward := call.Rule, "c.next("+passed+")"
	text, before := "struct gp_call c;\n", lines(rule.Before)
	if rule.Quick != nil { // both paths use what Before declares
		text += strings.Join(declaration.FindAllString(before, -1), "")
		before = declaration.ReplaceAllString(before, "")
	}
	slow := when("!GP_ENTER(&c)", lines(rule.Unrecorded)+"return "+forward+";\n") + before +
		when("unlikely(gp_checking)", lines(rule.Check)) + "gp_start(&c);\ngp_stop(&c, " + forward + ");\n" +
		when("unlikely(gp_checking)", lines(rule.Checked))
	ending := when("gp_succeeded(&c)", lines(rule.Success)) + lines(rule.After)
	if rule.Quick == nil {
		text += slow + ending + "return gp_leave(&c);\n"
	} else {
		fast, cacheRoute := fastPath(rule.Quick, "q.route->next("+passed+")")
		text += fast + " else {\n" + indented(slow) + "}\n" + ending + "gp_leave(&c);\n" + cacheRoute + "return c.result;\n"
	}
	return "(" + declared + ")\n{\n" + indented(expand(text, call, large)) + "}\n"
}

var declaration = regexp.MustCompile(`(?m)^(struct )?gp_[a-z]+ [a-z]+;\n`)

// fastPath returns the branch that a call with a route takes, and the statement that caches one.
func fastPath(q *calls.Quick, forward string) (branch, cacheRoute string) {
	found, leave := "GP_FIND_ROUTE(&q, "+q.Route+")", "gp_quick_leave(&q);\nreturn 0;\n"
	text := "GP_QUICK_ENTER(&q);\n" + lines(q.Before)
	if q.Found == "" {
		text += "gp_quick_start(&q);\ngp_quick_stop(&q, " + forward + ");\n" + when("likely("+q.Done+")", leave)
		cacheRoute = "gp_cache_route(&c, " + q.Route + ", " + q.Event + ");\n"
	} else {
		found += " && gp_may_go_untimed(&q)"
		text += "gp_untimed_begin(&q);\nq.result = " + forward + ";\nbool missed = !q.result && !" + q.Found + ";\n" +
			when("likely(missed && gp_untimed_count(&q))", lines(q.Missed)+leave) + "gp_untimed_end(&q, missed);\n"
		cacheRoute = "gp_sample_polls(&c, " + q.Route + ");\n"
	}
	return "struct gp_quick q;\n" + strings.TrimSuffix(when(found, text+"gp_resume(&c, &q);\n"), "\n"), cacheRoute
}

// hot names the wrappers into which all helpers are inlined. The others are
// kept small, because every user compiles them.
var hot = strings.Fields("Send Isend Recv Irecv Wait Waitall Test Testany Testall Testsome Iprobe Allreduce Barrier Bcast")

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

// ruleHeaders declare what the rules of package calls use.
const ruleHeaders = `check/check mpi/bytes mpi/comm mpi/datatype mpi/file mpi/lifecycle mpi/operands
	mpi/region mpi/request mpi/trace mpi/untimed mpi/window mpi/wrapper`

func wrappers() []byte {
	b, _ := symbols()
	var out bytes.Buffer
	fmt.Fprintf(&out, "/* %s */\n", notice)
	for header := range strings.FieldsSeq(ruleHeaders) {
		fmt.Fprintf(&out, "#include \"%s.h\"\n", header)
	}
	out.Write(b.text.Bytes())
	return out.Bytes()
}
