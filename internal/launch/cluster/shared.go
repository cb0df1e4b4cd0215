package cluster

import (
	"fmt"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/gprof-mpi/gprof-mpi/internal/host/environ"
)

// sharedVariable overrides what the kind of a file system suggests about other hosts seeing it.
const sharedVariable = "GPROF_MPI_SHARED"

// CheckShared refuses a value of sharedVariable that means nothing.
func CheckShared(env environ.List) error {
	if value := env.Get(sharedVariable); !slices.Contains([]string{"", "auto", "yes", "no"}, value) {
		return fmt.Errorf("%s is %q; choose one of auto, yes, no", sharedVariable, value)
	}
	return nil
}

// The numbers that statfs gives for NFS, Lustre, GPFS, BeeGFS, Ceph, PanFS, OrangeFS, AFS, SMB and CIFS.
var networked = []uint32{
	unix.NFS_SUPER_MAGIC, 0x0bd00bd0, 0x47504653, 0x19830326, unix.CEPH_SUPER_MAGIC, 0xaad7aaea, 0x20030528,
	unix.AFS_SUPER_MAGIC, unix.SMB2_SUPER_MAGIC, unix.CIFS_SUPER_MAGIC,
}

// isShared reports whether other hosts can be taken to see a path. A wrong no only costs a little time.
func isShared(path string, env environ.List) bool {
	if value := env.Get(sharedVariable); value == "yes" || value == "no" {
		return value == "yes"
	}
	var info unix.Statfs_t
	return unix.Statfs(path, &info) == nil && slices.Contains(networked, uint32(info.Type))
}
