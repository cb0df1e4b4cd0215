package parallel

import (
	"runtime"
	"slices"
	"testing"
)

func TestValuesAreUsedInOrder(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(8))
	var used []int
	InOrder(10000, func(_ *struct{}, i int) int { return i }, func(i int) { used = append(used, i) })
	if len(used) != 10000 || !slices.IsSorted(used) {
		t.Error(used)
	}
}

func TestAPanicReachesTheCaller(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(8))
	defer func() {
		if fault := recover(); fault != "fault" {
			t.Errorf("recovered %v", fault)
		}
	}()
	InOrder(1000, func(_ *struct{}, i int) int {
		if i == 500 {
			panic("fault")
		}
		return i
	}, func(int) {})
}
