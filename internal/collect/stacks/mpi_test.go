package stacks

import (
	"bytes"
	"testing"
)

func TestWrappedName(t *testing.T) {
	for symbol, want := range map[string]string{
		"PMPI_Send": "MPI_Send", "PMPI_Send_c": "MPI_Send", "PMPI_Send.cold": "MPI_Send", "PMPI_Type_size_x": "MPI_Type_size_x",
		"PMPI_Wtime": "", "PMPI_Wtime_f": "", "PMPI_WTIME": "", "PMPI_Comm_c2f": "", "PMPI_Status_f082f": "", "PMPI_Status_c2f08": "",
		"PMPI_T_init_thread": "", "PMPIX_Comm_agree": "", "MPI_Something": "",
	} {
		if got := wrappedName(symbol); got != want {
			t.Errorf("%s gives %q, want %q", symbol, got, want)
		}
	}
}

func TestTextAcrossTwoChunksIsFound(t *testing.T) {
	padding := make([]byte, 1<<20-5)
	if containsAny(bytes.NewReader(padding), mpiMessages) {
		t.Error("found in padding")
	}
	if !containsAny(bytes.NewReader(append(padding, mpiMessages[1]...)), mpiMessages) {
		t.Error("not found")
	}
}
