package main

import (
	"bytes"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"regexp"
	"slices"
	"strings"

	"github.com/gprof-mpi/gprof-mpi/intercept/internal/layout"
)

var wordStart = regexp.MustCompile(`([a-z])([A-Z])|(ABI)([A-Z])`)

// snake turns MaxEntries into max_entries.
func snake(name string) string {
	name = strings.NewReplacer("OpenMPI", "Openmpi", "BuildID", "BuildId", "CPU", "Cpu", "GPU", "Gpu", "CFrame", "Cframe", "OpenMP", "Openmp", "MPIIO", "MpiIo").Replace(name)
	return strings.ToLower(wordStart.ReplaceAllString(name, "${1}${3}_${2}${4}"))
}

// layoutHeader translates package layout's constants and structs to C.
func layoutHeader() []byte {
	fset := token.NewFileSet()
	var parsed []*ast.File
	for _, text := range layout.Source() {
		parsed = append(parsed, must(parser.ParseFile(fset, "", text, 0)))
	}
	scope := must(new(types.Config).Check("layout", fset, parsed, nil)).Scope()
	var b bytes.Buffer
	fmt.Fprintf(&b, "/* %s */\n/* The meaning of each name is in intercept/internal/layout. */\n", notice)
	b.WriteString("#pragma once\n#include <stddef.h>\n#include <stdint.h>\n\n")
	fmt.Fprintf(&b, "#define GP_MAGIC %#xULL\n", layout.Magic())
	written := map[types.Type]bool{}
	for _, name := range scope.Names() {
		switch object := scope.Lookup(name).(type) {
		case *types.Const:
			fmt.Fprintf(&b, "#define GP_%s (%s)\n", strings.ToUpper(snake(name)), object.Val())
		case *types.TypeName:
			writeWithParts(&b, object.Type(), written)
		}
	}
	return b.Bytes()
}

// must is for source that the compiler has accepted.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// writeWithParts writes a struct once, after those that it holds.
func writeWithParts(b *bytes.Buffer, t types.Type, written map[types.Type]bool) {
	if array, ok := t.(*types.Array); ok {
		t = array.Elem()
	}
	s, ok := t.Underlying().(*types.Struct)
	if !ok || written[t] {
		return
	}
	written[t] = true
	for f := range s.Fields() {
		writeWithParts(b, f.Type(), written)
	}
	writeStruct(b, cType(t), s)
}

func cType(t types.Type) string {
	if named, ok := t.(*types.Named); ok {
		return "struct gp_" + snake(named.Obj().Name())
	}
	if t.String() == "byte" {
		return "char"
	}
	return t.String() + "_t"
}

func writeStruct(b *bytes.Buffer, name string, s *types.Struct) {
	sizes := types.SizesFor("gc", "amd64")
	fields := slices.Collect(s.Fields())
	var checks bytes.Buffer
	fmt.Fprintf(b, "\n%s {\n", name)
	for i, offset := range sizes.Offsetsof(fields) {
		field, t, suffix := snake(fields[i].Name()), fields[i].Type(), ""
		if field == "_" {
			field = fmt.Sprint("padding", i)
		}
		if array, ok := t.(*types.Array); ok {
			t, suffix = array.Elem(), fmt.Sprintf("[%d]", array.Len())
		}
		fmt.Fprintf(b, "    %s %s%s;\n", cType(t), field, suffix)
		fmt.Fprintf(&checks, "_Static_assert(offsetof(%s, %s) == %d, \"layout\");\n", name, field, offset)
	}
	fmt.Fprintf(b, "};\n%s_Static_assert(sizeof(%s) == %d, \"layout\");\n\n", &checks, name, sizes.Sizeof(s))
}
