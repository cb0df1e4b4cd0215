package pmu

import "testing"

func TestAStarStandsForAFamilyOfEvents(t *testing.T) {
	// Four widths in two precisions.
	if names := splitNames("fp_arith_inst_retired.*,FP_ARITH_INST_RETIRED.SCALAR_DOUBLE"); len(names) != 8 {
		t.Error(names)
	}
	if CheckEvents("FP_ARITH_INST_RETIRED.*") != nil || CheckEvents("NOTHING.*") == nil {
		t.Error("only a family that exists is accepted")
	}
}
