//go:build linux

package pmu

import (
	"slices"
	"strings"
	"testing"
)

func TestPAPINames(t *testing.T) {
	zen3 := modelOf(processor{vendor: "AuthenticAMD", family: 0x19, model: 1})
	for _, c := range []struct {
		model       model
		list        string
		added       int
		works, lack string
	}{
		{broadwell, "PAPI_TOT_CYC,papi_dp_ops", 0, "CPU_CLK_UNHALTED.THREAD FP_ARITH_INST_RETIRED.SCALAR_DOUBLE " +
			"FP_ARITH_INST_RETIRED.128B_PACKED_DOUBLE FP_ARITH_INST_RETIRED.256B_PACKED_DOUBLE", ""},
		{zen3, "PAPI_FP_OPS,PAPI_DP_OPS,papi_br_msp,PAPI_L2_TCM", 3, "fp_ret_sse_avx_ops.all PAPI_BR_MSP", "PAPI_DP_OPS PAPI_L2_TCM"},
	} {
		base := planFor(c.model, oneCore, fakePMU(8, 8))
		p, err := base.with(c.list, oneCore, fakePMU(8, 8))
		var works, lacks []string
		for _, counter := range p.Describe().Counters {
			if counter.Requested && counter.Problem == "" {
				works = append(works, counter.Name)
			} else if counter.Requested {
				lacks = append(lacks, counter.Name)
			}
		}
		if err != nil || len(p.counters) != len(base.counters)+c.added ||
			!slices.Equal(works, strings.Fields(c.works)) || !slices.Equal(lacks, strings.Fields(c.lack)) {
			t.Errorf("%s: %v; counted %v, unavailable %v", c.list, err, works, lacks)
		}
	}
}
