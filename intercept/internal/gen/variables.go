package main

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"

	"github.com/gprof-mpi/gprof-mpi/internal/settings"
)

// variablesHeader gives C the name of each variable, and its default if that is a number.
func variablesHeader() []byte {
	var b bytes.Buffer
	fmt.Fprintf(&b, "/* %s */\n#pragma once\n\n", notice)
	for _, v := range settings.All {
		name := strings.TrimPrefix(v.Name, settings.Prefix)
		fmt.Fprintf(&b, "#define GP_ENV_%s %q\n", name, v.Name)
		if number, err := strconv.Atoi(v.Default); err == nil {
			fmt.Fprintf(&b, "#define GP_DEFAULT_%s %d\n", name, number)
		}
	}
	return b.Bytes()
}

func variablesPage() []byte {
	var b bytes.Buffer
	fmt.Fprintf(&b, "<!-- %s -->\n# Environment variables\n\n", notice)
	b.WriteString("| name | values | default | meaning |\n| --- | --- | --- | --- |\n")
	for _, v := range settings.All {
		if v.Help != "" {
			fmt.Fprintf(&b, "| `%s` | %s | %s | %s |\n", v.Name, asCode(v.Modes...), asCode(v.Default), v.Help)
		}
	}
	fmt.Fprintf(&b, "\nOther variables that start with `%s` are internal.\n", settings.Prefix)
	b.WriteString("IPM's variables are in [ipm.md](ipm.md). `NO_COLOR` turns colour off.\n")
	return b.Bytes()
}

func asCode(values ...string) string {
	if list := strings.Join(values, "`, `"); list != "" {
		return "`" + list + "`"
	}
	return ""
}
