package main

import (
	"bytes"
	"fmt"
	"go/ast"
	"go/constant"
	"go/parser"
	"go/token"
	"go/types"
	"regexp"
	"strings"

	"github.com/gprof-mpi/gprof-mpi/intercept/internal/layout"
)

var wordStart = regexp.MustCompile(`([a-z])([A-Z])|(ABI)([A-Z])`)

// snake turns MaxEntries into max_entries.
func snake(name string) string {
	name = strings.NewReplacer("OpenMPI", "Openmpi", "BuildID", "BuildId", "CPU", "Cpu", "GPU", "Gpu").Replace(name)
	return strings.ToLower(wordStart.ReplaceAllString(name, "${1}${3}_${2}${4}"))
}

// layoutHeader translates package layout's constants and structs to C.
func layoutHeader() []byte {
	fset := token.NewFileSet()
	file, err := parser.ParseFile(fset, "layout.go", layout.Source, 0)
	if err != nil {
		panic(err) // the compiler has accepted this source
	}
	info := &types.Info{Defs: map[*ast.Ident]types.Object{}}
	pkg, err := new(types.Config).Check("layout", fset, []*ast.File{file}, info)
	if err != nil {
		panic(err)
	}
	var b bytes.Buffer
	fmt.Fprintf(&b, "/* %s */\n/* The meaning of each name is in intercept/internal/layout. */\n", notice)
	b.WriteString("#pragma once\n#include <stddef.h>\n#include <stdint.h>\n\n")
	fmt.Fprintf(&b, "#define GP_MAGIC %#xULL\n", layout.Magic())
	ast.Inspect(file, func(n ast.Node) bool {
		id, ok := n.(*ast.Ident)
		if !ok || info.Defs[id] == nil || info.Defs[id].Parent() != pkg.Scope() {
			return true
		}
		switch object := info.Defs[id].(type) {
		case *types.Const:
			value, _ := constant.Int64Val(object.Val())
			fmt.Fprintf(&b, "#define GP_%s (%d)\n", strings.ToUpper(snake(id.Name)), value)
		case *types.TypeName:
			writeStruct(&b, cType(object.Type()), object.Type().Underlying().(*types.Struct))
		}
		return true
	})
	return b.Bytes()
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
	var fields []*types.Var
	for f := range s.Fields() {
		fields = append(fields, f)
	}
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
