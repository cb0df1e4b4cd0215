/* Preloaded after the profiler, this makes an MPI start CUDA in its init, as a CUDA-aware one does.
 * It prints whether that loaded CUPTI. */
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>

int MPI_Init(int *argc, char ***argv)
{
    void *driver = dlopen("libcuda.so.1", RTLD_NOW);
    ((int (*)(unsigned))dlsym(driver, "cuInit"))(0);
    puts(dlopen("libcupti.so.13", RTLD_NOW | RTLD_NOLOAD) ? "with CUPTI" : "without CUPTI");
    return PMPI_Init(argc, argv);
}
