package symbolize

import (
	"cmp"
	"debug/dwarf"
	"strconv"
	"strings"

	"github.com/gprof-mpi/gprof-mpi/internal/text/funcname"
	"github.com/gprof-mpi/gprof-mpi/profile"
)

// description is what DWARF says of a function.
type description struct {
	// name is a linkage name if that says more than the plain one. If it is final, it is readable and better than any symbol.
	name     string
	final    bool
	declared profile.Declaration
}

// deepestScope bounds the functions and classes around one another.
const deepestScope = 16

func describe(e entry, depth int) (d description) {
	const mipsLinkageName = dwarf.Attr(0x2007)
	c := chainOf(e)
	if c == nil || depth > deepestScope {
		return d
	}
	declaration, plain := c[len(c)-1], c.text(dwarf.AttrName)
	if host := hostOfBody(c); host.exists() {
		return describe(host, depth+1)
	}
	if arguments, isCall := strings.CutPrefix(plain, "operator()"); isCall && isClosure(declaration.parent()) {
		return describeLambda(declaration.parent(), arguments, depth)
	}
	d = description{name: plain, declared: declarationOf(c)}
	if linkage := cmp.Or(c.text(dwarf.AttrLinkageName), c.text(mipsLinkageName)); funcname.IsQualified(linkage) {
		d.name = linkage
		return d
	}
	d.declared.Scope, d.declared.Number = scopeName(declaration.parent(), depth+1), lambdaLines(c)
	if strings.HasPrefix(plain, "operator") && d.declared.Scope != "" { // by itself, that names nothing
		d.name, d.declared.Scope = d.declared.Scope+"::"+plain, ""
	}
	return d
}

func declarationOf(c chain) profile.Declaration {
	withFile := c.with(dwarf.AttrDeclFile)
	if !withFile.exists() {
		return profile.Declaration{}
	}
	at := withFile.unit.lineAt(withFile.Val(dwarf.AttrDeclFile), c.value(dwarf.AttrDeclLine))
	column, _ := c.value(dwarf.AttrDeclColumn).(int64)
	return profile.Declaration{File: at.file, Line: at.number, Column: int(column)}
}

// isClosure tells the class of a lambda, which has no name. Old releases of GCC make one up.
func isClosure(class entry) bool {
	name := class.text(dwarf.AttrName)
	return class.exists() && isClass(class.Tag) && class.Val(dwarf.AttrDeclLine) != nil &&
		(name == "" || strings.HasPrefix(name, "<lambda") || strings.HasPrefix(name, "__lambda"))
}

// describeLambda takes the template arguments of a generic one.
func describeLambda(closure entry, arguments string, depth int) description {
	d := description{name: "lambda" + arguments, final: true, declared: declarationOf(chain{closure})}
	d.declared.Anonymous, d.declared.Number = true, strconv.Itoa(1+earlierInSamePlace(closure))
	if scope := scopeName(closure.parent(), depth+1); scope != "" {
		d.name = scope + "::" + d.name
	}
	return d
}

// earlierInSamePlace counts the lambdas that only their order tells from one: those of one macro or, with Clang, of one line.
func earlierInSamePlace(closure entry) (count int) {
	tree, place := closure.unit.readTree(), declarationOf(chain{closure})
	for _, offset := range tree.classes[tree.parents[closure.Offset]] {
		if other := closure.unit.source.entryAt(offset); offset < closure.Offset && other.exists() && declarationOf(chain{other}) == place {
			count++
		}
	}
	return count
}

// scopeName returns the readable name of a namespace, a class or a function, with those around it.
func scopeName(e entry, depth int) string {
	if !e.exists() || depth > deepestScope {
		return ""
	}
	var outer, name string
	if c := chainOf(e); e.Tag == dwarf.TagSubprogram {
		d := describe(e, depth+1)
		outer, name = d.declared.Scope, funcname.Readable(d.name)
	} else {
		outer, name = scopeName(c[len(c)-1].parent(), depth+1), c.text(dwarf.AttrName)
	}
	if outer == "" || name == "" {
		return outer + name
	}
	return outer + "::" + name
}

// lambdaLines returns the lines of the lambdas that a template was given. GCC's plain names do not tell those of one function apart.
func lambdaLines(c chain) string {
	if !strings.Contains(c.text(dwarf.AttrName), "<lambda") {
		return ""
	}
	var lines []string
	for _, child := range c.with(dwarf.AttrName).children() {
		class := child.follow(dwarf.AttrType)
		for steps := 0; class.exists() && !isClass(class.Tag) && steps < deepestScope; steps++ { // references and qualifiers
			class = class.follow(dwarf.AttrType)
		}
		if child.Tag == dwarf.TagTemplateTypeParameter && isClosure(class) {
			lines = append(lines, strconv.Itoa(declarationOf(chain{class}).Line))
		}
	}
	return strings.Join(lines, ",")
}
