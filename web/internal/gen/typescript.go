package main

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"
	"time"
)

// typeScript declares the JSON of some structs, and of all that they hold, under their Go names: report.Kernel, page.Tree.
//
// It is our own because the page must tell null, which is "not measured", from a number.
// invopop/jsonschema drops the pointers that say which fields can be null, and putting them back takes this same walk.
func typeScript(roots ...reflect.Type) []byte {
	all := declarations{}
	for _, root := range roots {
		all.typeOf(root)
	}
	return []byte(header + "\n" + strings.Join(slices.Sorted(maps.Values(all)), ""))
}

// declarations holds the text for each struct that was met.
type declarations map[reflect.Type]string

func (d declarations) typeOf(t reflect.Type) string {
	if table, ok := reflect.Zero(t).Interface().(interface{ RowType() reflect.Type }); ok {
		generic, _, _ := strings.Cut(t.Name(), "[") // ui/model/types.d.ts declares it
		return generic + "<" + d.typeOf(table.RowType()) + ">"
	}
	switch kind := t.Kind(); {
	case kind == reflect.String || t == reflect.TypeFor[time.Time]():
		return "string"
	case kind == reflect.Bool:
		return "boolean"
	case t.ConvertibleTo(reflect.TypeFor[float64]()):
		return "number"
	case kind == reflect.Pointer:
		return d.typeOf(t.Elem()) + " | null"
	case kind == reflect.Slice || kind == reflect.Array:
		return "Array<" + d.typeOf(t.Elem()) + ">"
	case kind == reflect.Map:
		return "Record<string, " + d.typeOf(t.Elem()) + ">"
	}
	if _, met := d[t]; !met {
		d[t] = "" // a struct may hold itself
		d[t] = fmt.Sprintf("\ndeclare namespace %s {\n  interface %s {\n%s  }\n}\n", path.Base(t.PkgPath()), t.Name(), d.fieldsOf(t))
	}
	return t.String()
}

func (d declarations) fieldsOf(t reflect.Type) (text string) {
	for field := range t.Fields() {
		name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		switch {
		case field.Anonymous && name == "":
			text += d.fieldsOf(field.Type)
		case !field.IsExported() || name == "-":
		case strings.HasPrefix(options, "omit"):
			text += fmt.Sprintf("    %s?: %s;\n", name, strings.TrimSuffix(d.typeOf(field.Type), " | null"))
		default:
			text += fmt.Sprintf("    %s: %s;\n", cmp.Or(name, strings.ToLower(field.Name)), d.typeOf(field.Type))
		}
	}
	return text
}
