package parallel

import (
	"errors"
	"runtime"
	"testing"
)

func TestValuesAreUsedInOrderUntilOneFails(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(8))
	full, used := errors.New("full"), 0
	err := InOrder(10000, func(_ *struct{}, i int) int { return i }, func(i int) error {
		if i != used {
			t.Errorf("%d came in place %d", i, used)
		}
		used++
		if used == 9000 {
			return full
		}
		return nil
	})
	if !errors.Is(err, full) || used != 9000 {
		t.Errorf("%d were used, and then: %v", used, err)
	}
}

func TestAPanicReachesTheCaller(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(8))
	defer func() {
		if fault := recover(); fault != "fault" {
			t.Errorf("recovered %v", fault)
		}
	}()
	_ = InOrder(1000, func(_ *struct{}, i int) int {
		if i == 500 {
			panic("fault")
		}
		return i
	}, func(int) error { return nil })
}
