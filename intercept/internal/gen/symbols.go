package main

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/gprof-mpi/gprof-mpi/intercept/internal/calls"
)

// spelling is one of the names under which a function can be called.
type spelling struct {
	prefix, suffix string
	needs          calls.Flags
}

// spellings are numbered by position, and a symbol by function*16 + spelling.
// The first six are C, with the profiling names at the odd places.
//
// Fortran names without a trailing underscore are left out, because unrelated
// libraries define mpi_init. Such calls are still counted when they reach C.
var spellings = []spelling{
	{"MPI_", "", 0},
	{"PMPI_", "", 0},
	{"MPI_", "_c", calls.Large},
	{"PMPI_", "_c", calls.Large},
	{"MPIX_", "", calls.Extension},
	{"PMPIX_", "", calls.Extension},
	{"mpi_", "_", 0},
	{"mpi_", "__", 0},
	{"mpi_", "_f08_", 0},
	{"mpi_", "_f08ts_", 0},
	{"mpi_", "_c_f08_", calls.Large},
	{"mpi_", "_c_f08ts_", calls.Large},
	{"mpi_", "_f08_large_", calls.Large},
	{"mpi_", "_f08ts_large_", calls.Large},
	{"mpi_", "_cptr_", calls.CPointer},
}

const spellingBits = 4

// symbol is one entry point of the library.
type symbol struct {
	name     string
	number   int
	wrapper  string
	exported bool
}

func (s symbol) label() string {
	if s.exported {
		return s.name
	}
	return "gp_entry_" + s.name
}

func symbols() (*bodies, []symbol) {
	b := &bodies{names: map[string]string{}}
	var list []symbol
	for function, call := range calls.All() {
		for i, sp := range spellings {
			if call.Flags&sp.needs != sp.needs {
				continue
			}
			s := symbol{name: sp.prefix + call.Name + sp.suffix, number: function<<spellingBits | i}
			if sp.prefix == "mpi_" {
				s.name, s.wrapper, s.exported = strings.ToLower(s.name), "gp_fortran", true
			} else {
				s.wrapper = b.nameOf(call, sp.needs == calls.Large)
				s.exported = sp.needs == 0 && call.Flags&calls.Optional == 0
			}
			list = append(list, s)
		}
	}
	return b, list
}

func entries() []byte {
	_, list := symbols()
	var b bytes.Buffer
	fmt.Fprintf(&b, "/* %s */\n#include \"entry.inc\"\n\n", notice)
	for _, s := range list {
		macro := "private_entry"
		if s.exported {
			macro = "entry"
		}
		fmt.Fprintf(&b, "%s %s, %d, %s\n", macro, s.label(), s.number, s.wrapper)
	}
	return b.Bytes()
}

func functionsHeader() []byte {
	var b bytes.Buffer
	fmt.Fprintf(&b, "/* %s */\n#pragma once\n\n#define GP_SPELLING_BITS %d\n#define GP_SPELLINGS", notice, spellingBits)
	for _, sp := range spellings {
		fmt.Fprintf(&b, " \\\n    {%q, %q},", sp.prefix, sp.suffix)
	}
	b.WriteString("\n\nenum {\n")
	for _, call := range calls.All() {
		fmt.Fprintf(&b, "    GP_FN_%s,\n", call.Name)
	}
	b.WriteString("    GP_FUNCTIONS\n};\n")
	return b.Bytes()
}
