package stacks

import (
	"github.com/gprof-mpi/gprof-mpi/intercept"
)

// Complete is the hook of intercept.Tables. It adds the frames that tail calls have left out, and Python's.
func (t *Tree) Complete(path *intercept.Path, function string) (places []intercept.Place) {
	native := t.addressesOf(path)
	// The frames that start the program or a thread say nothing, and naming them would delay the job's end.
	if !path.Cut && len(native) > 1 {
		native = native[:len(native)-1]
		for len(native) > 1 && native[len(native)-1].module != nil && native[len(native)-1].module.cLibrary {
			native = native[:len(native)-1]
		}
	}
	// The call's own frame stays, even in the interpreter.
	stack := t.modules.withPython(native[:1:1], native[1:], path.Heights[1:], path.Python)
	for _, at := range t.modules.withTailCalls(nil, stack, function) {
		places = append(places, at.place())
	}
	return places
}

func (p codeAddress) place() intercept.Place {
	if p.module == nil {
		return intercept.Place{Address: p.address}
	}
	return intercept.Place{Module: p.module.describe(), Address: p.address}
}

func (t *Tree) addressesOf(path *intercept.Path) []codeAddress {
	native := make([]codeAddress, len(path.Native))
	for i, place := range path.Native {
		native[i].address = place.Address
		if place.Module.Path != "" {
			native[i].module = t.modules.lookup(place.Module)
		}
	}
	return native
}
