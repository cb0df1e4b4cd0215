package cluster

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gprof-mpi/gprof-mpi/internal/host/environ"
)

const (
	// listParameter names variables for Open MPI's ranks. Open MPI refuses -x together with it.
	listParameter = "mca_base_env_list"
	// parameterPrefix, before a parameter's name, gives the variable that sets it.
	parameterPrefix = "OMPI_MCA_"
)

// envList is what Open MPI is told to give the ranks, other than by -x on its command line.
type envList struct {
	// inUse says that listParameter is set, if only to nothing.
	inUse bool
	// fixed says that the administrator has set it, so that Open MPI warns of any other value.
	fixed           bool
	text, delimiter string
	// fromFiles holds the -x options of parameter files, with semicolons between.
	fromFiles string
}

// readEnvList finds the list that a call of Open MPI's launcher will use.
func (l *commandLine) readEnvList(env environ.List) envList {
	values := l.queryOmpiInfo(env)
	valueOf := func(name string) string {
		return cmp.Or(l.mcaParameter(name), env.Get(parameterPrefix+name), values[name+":value"])
	}
	list := envList{
		text:      valueOf(listParameter),
		delimiter: cmp.Or(valueOf(listParameter+"_delimiter"), ";"),
		fromFiles: values[listParameter+"_internal:value"],
		fixed:     strings.Contains(values[listParameter+":source"], "-override.conf"),
	}
	setToNothing := slices.Contains(env, parameterPrefix+listParameter+"=")
	if setToNothing {
		list.text = l.mcaParameter(listParameter)
	}
	list.inUse = list.text != "" || setToNothing || l.listArgument() > 0
	return list
}

// listArgument returns the index in args of the list's value, or 0.
func (l *commandLine) listArgument() int {
	for i := 1; i+1 < len(l.args); i++ {
		if l.args[i] == listParameter && strings.HasSuffix(l.args[i-1], "mca") {
			return i + 1
		}
	}
	return 0
}

// queryOmpiInfo returns Open MPI's basic parameters as its files set them, by "NAME:value" and "NAME:source".
// Only the installation knows which files it reads, and which of them wins. It returns nothing if that cannot be asked.
func (l *commandLine) queryOmpiInfo(env environ.List) map[string]string {
	const timeout = 10 * time.Second
	launcher, err := filepath.EvalSymlinks(l.path)
	if err != nil {
		return nil
	}
	// Release 5, which has no orted, takes -x beside a file's list, and is slow to ask.
	folder := filepath.Dir(launcher)
	if _, err := os.Stat(filepath.Join(folder, "orted")); err != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, filepath.Join(folder, "ompi_info"),
		"--parsable", "--internal", "--level", "9", "--param", "mca", "base")
	cmd.Env = l.ompiInfoEnvironment(env)
	cmd.WaitDelay = time.Second
	output, _ := cmd.Output() // what it printed before a failure still holds
	values := map[string]string{}
	for row := range strings.Lines(string(output)) {
		row = strings.TrimPrefix(strings.TrimSuffix(row, "\n"), "mca:mca:base:param:")
		name, rest, _ := strings.Cut(row, ":")
		field, value, _ := strings.Cut(rest, ":")
		if strings.Contains(value, ":") { // it quotes just these
			value = strings.TrimSuffix(strings.TrimPrefix(value, `"`), `"`)
		}
		values[name+":"+field] = value
	}
	return values
}

// ompiInfoEnvironment has ompi_info read the same files as the launcher.
func (l *commandLine) ompiInfoEnvironment(env environ.List) environ.List {
	env = env.Keep(func(name string) bool { return name != "LD_PRELOAD" })
	for _, o := range l.options {
		switch {
		case o.name == "tune":
			env = env.Set(parameterPrefix+"mca_base_envar_file_prefix", o.value())
		case o.name == "am":
			env = env.Set(parameterPrefix+"mca_base_param_file_prefix", o.value())
		case strings.HasSuffix(o.name, "mca") && len(o.values) == 2:
			env = env.Set(parameterPrefix+o.values[0], o.values[1])
		}
	}
	// Loading its plugins would take most of the time.
	return env.Set(parameterPrefix+"mca_base_component_path", "/dev/null")
}

// setsPreload reports whether the ranks are given an LD_PRELOAD of their own.
func (list envList) setsPreload() bool {
	entries := slices.Concat(strings.Split(list.text, list.delimiter), strings.Split(list.fromFiles, ";"))
	return slices.ContainsFunc(entries, func(entry string) bool { return strings.HasPrefix(entry, "LD_PRELOAD=") })
}

// with returns the list's text with more variables. They come first, since Open MPI stops at one that is not set.
func (list envList) with(variables environ.List) string {
	var entries []string
	for _, variable := range variables {
		name, value, _ := strings.Cut(variable, "=")
		// Given only the name, Open MPI would take such a value for NAME=VALUE.
		if strings.Contains(value, "=") && !strings.Contains(value, list.delimiter) {
			entries = append(entries, variable)
		} else {
			entries = append(entries, name)
		}
	}
	if list.text != "" {
		entries = append(entries, list.text)
	}
	return strings.Join(entries, list.delimiter)
}
