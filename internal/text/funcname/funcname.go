// Package funcname turns the symbols of C++ and Fortran into the names that the source has.
package funcname

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"regexp"
	"strings"

	"github.com/ianlancetaylor/demangle"
)

var (
	// Compilers add these to the parts and copies of a function, OpenMP regions among them.
	cloneSuffix = regexp.MustCompile(
		`(\.(cold|part|isra|constprop|lto_priv|llvm|localalias|_omp_fn|omp_outlined\w*|\d+))+$`)
	// Each matches a Fortran procedure after its module, submodules and hosts, as GNU's, Intel's or LLVM's compiler writes it.
	gnuModule   = regexp.MustCompile(`^__([\w.]+?)_MOD_(\w+)$`)
	intelModule = regexp.MustCompile(`^([a-z][\w.]*?)_(?:mp|IP)_(\w+)_$`)
	flangModule = regexp.MustCompile(`^_Q[MF]((?:[a-z0-9_]+[SF])*[a-z0-9_]+)P([a-z0-9_]+)$`)
	flangScopes = strings.NewReplacer("S", "::", "F", "::")
	otherScopes = strings.NewReplacer(".", "::", "_IP_", "::")

	// GCC numbers nested functions, and the static ones that link-time optimisation brings together.
	numbered = regexp.MustCompile(`^[^.]+(?:\.lto_priv)?\.(\d+)`)
)

// longestSymbol bounds the work of demangling, and longestName what a result stores.
const longestSymbol, nameBits = 1 << 16, 12
const longestName = 1 << nameBits

// IsQualified reports whether a symbol holds a namespace or a module.
func IsQualified(symbol string) bool {
	return strings.HasPrefix(symbol, "_Z") || strings.Contains(symbol, "_MOD_")
}

// Readable turns a symbol into the name that its source has, without parameters.
func Readable(symbol string) string {
	symbol = Original(symbol)
	if parts := flangModule.FindStringSubmatch(symbol); parts != nil {
		return flangScopes.Replace(parts[1]) + "::" + parts[2]
	}
	for _, module := range []*regexp.Regexp{gnuModule, intelModule} {
		if parts := module.FindStringSubmatch(symbol); parts != nil {
			return otherScopes.Replace(parts[1] + "::" + parts[2])
		}
	}
	name := demangled(symbol, demangle.NoParams)
	if len(name) < longestName {
		return name
	}
	// Cutting it would lose the function's own name, which comes last.
	name = demangled(symbol, demangle.NoParams, demangle.NoTemplateParams)
	return fmt.Sprintf("%s<%s>", name[:min(len(name), longestName)], digest(symbol))
}

// digest stands for arguments that are too long to keep.
func digest(symbol string) string { return fmt.Sprintf("...%08x", crc32.ChecksumIEEE([]byte(symbol))) }

// Original returns the symbol of the function that a compiler has made a part or a copy of.
func Original(symbol string) string {
	symbol = symbol[:min(len(symbol), longestSymbol)]
	unversioned, _, _ := strings.Cut(symbol, "@")
	return cmp.Or(cloneSuffix.ReplaceAllString(unversioned, ""), symbol)
}

// Parameters returns those of a C++ symbol, as in "(int, double) const", or "".
func Parameters(symbol string) string {
	symbol = Original(symbol)
	whole, name := demangled(symbol), demangled(symbol, demangle.NoParams)
	_, rest, found := strings.Cut(whole, name+"(")
	switch {
	case len(whole) >= longestName && len(name) < longestName:
		return "(" + digest(symbol) + ")"
	case found:
		return "(" + rest
	}
	return ""
}

// Number returns what tells a symbol from others of its name in the same file, or "".
func Number(symbol string) string {
	if parts := numbered.FindStringSubmatch(symbol); parts != nil {
		return parts[1]
	}
	return ""
}

func demangled(symbol string, options ...demangle.Option) (name string) {
	defer func() {
		_ = recover() // a hostile name stays as it is
		name = cmp.Or(name, symbol)
	}()
	return demangle.Filter(symbol, append(options, demangle.NoEnclosingParams, demangle.MaxLength(nameBits))...)
}
