package tuning

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestTuningVariablesAreKept(t *testing.T) {
	for entry := range strings.FieldsSeq(`OMP_NUM_THREADS=4,2 OMP_PLACES={0:4}:2:4 OMP_SCHEDULE= GOMP_SPINCOUNT=0
		KMP_AFFINITY=granularity=fine,compact OPENBLAS_NUM_THREADS=1 MKL_NUM_THREADS=2 MALLOC_TRIM_THRESHOLD_=18446744073709551615
		GLIBC_TUNABLES=glibc.malloc.hugetlb=1:glibc.malloc.mmap_threshold=4096 OMPI_MCA_btl=^openib OMPI_MCA_mpi_yield_when_idle=1
		OMPI_MCA_coll_tuned_allreduce_algorithm=3 OMPI_MCA_io=romio321 OMPI_MCA_rmaps_base_mapping_policy=slot:PE=2
		MPIR_CVAR_ASYNC_PROGRESS=1 MPICH_RANK_REORDER_METHOD=3 MPICH_GPU_SUPPORT_ENABLED=1 MPICH_MPIIO_HINTS=*:romio_cb_write=enable
		MV2_ENABLE_AFFINITY=0 I_MPI_ADJUST_BCAST=1 I_MPI_PIN_DOMAIN=[0x00000000ffffffff] UCX_NET_DEVICES=mlx5_0:1 FI_PROVIDER=tcp
		FI_CXI_RX_MATCH_MODE=hybrid NCCL_ALGO=Ring ROMIO_HINTS=/home/me/hints HDF5_USE_FILE_LOCKING=FALSE`) {
		name, want, _ := strings.Cut(entry, "=")
		if got, found := Variables([]string{entry, name + "=shadowed"})[name]; !found || got != want {
			t.Errorf("%s: got %q, %v", entry, got, found)
		}
	}
}

func TestSecretsAndLaunchersDataAreLeftOut(t *testing.T) {
	for name := range strings.FieldsSeq(`PATH HOME OMP_API_TOKEN OMP_THEME UCX_IB_AUTH_KEY UCX_MYKEY NCCL_DB_PASS KMP_password FI_ACCOUNT
		HDF5_ROS3_SECRET OMPI_MCA_orte_precondition_transports OMPI_MCA_orte_hnp_uri OMPI_MCA_ess_base_jobid OMPI_MCA_ess_base_vpid
		OMPI_MCA_orte_jobfam_session_dir OMPI_MCA_initial_wdir OMPI_MCA_mpi_oversubscribe OMPI_MCA_shmem_RUNTIME_QUERY_hint
		OMPI_MCA_num_procs OMPI_MCA_cpu_type OMPI_MCA_PREFIXES OMPI_MCA_btl_vader_backing_directory OMPI_MCA_btl_tcp_port_min_v4
		OMPI_COMM_WORLD_RANK PMIX_SERVER_URI4 MPIR_CVAR_CH3_INTERFACE_HOSTNAME MPICH_INTERFACE_HOSTNAME MPICH_DIR MV2_COMM_WORLD_LOCAL_SIZE
		MV2_NUM_NODES_IN_JOB I_MPI_HYDRA_UUID I_MPI_PIN_INFO I_MPI_ROOT FI_PSM2_UUID FI_CXI_DEFAULT_VNI NCCL_COMM_ID NCCL_DEBUG_FILE
		__KMP_REGISTERED_LIB_12 KMP_INIT_AT_FORK UCX_<b>`) {
		if got := Variables([]string{name + "=1"}); got == nil || len(got) > 0 {
			t.Errorf("%s: got %#v", name, got)
		}
	}
}

func TestASecretInAValueIsHidden(t *testing.T) {
	for _, value := range []string{
		"https://me:pw@example.org/x", "s3://bucket?sig=pw", "me:pw@example.org", "a=1:db.password=pw", "token: pw",
		"f2afa4b7cd73ba3d-028ad8b817f3628a", "with swordfish inside", strings.Repeat("a,", longestValue) + "swordfish",
	} {
		if got := Variables([]string{"HDF5_VOL_CONNECTOR=" + value, "DB_PASSWORD=swordfish"}); len(got) != 1 || got["HDF5_VOL_CONNECTOR"] != "[hidden]" {
			t.Errorf("%s: got %q", value, got)
		}
	}
}

func TestWhatIsBeyondALimitStillShowsAChange(t *testing.T) {
	with := func(last string) map[string]string {
		env := []string{"OMP_PLACES=" + strings.Repeat("é", 1000) + last, "UCX_Z=" + last, "UCX_" + strings.Repeat("A", longestName) + "=1"}
		for i := range 200 {
			env = append(env, fmt.Sprintf("UCX_V%d=1", i))
		}
		return Variables(env)
	}
	a, b := with("a"), with("b")
	// Of 202 with a name that fits, 128 are kept.
	if len(a) != 129 || !strings.HasPrefix(a[othersName], "74 more") || a[othersName] == b[othersName] {
		t.Errorf("%d variables, with %q and %q", len(a), a[othersName], b[othersName])
	}
	if places := a["OMP_PLACES"]; len(places) > 256 || !utf8.ValidString(places) || places == b["OMP_PLACES"] {
		t.Errorf("%q and %q", places, b["OMP_PLACES"])
	}
}
