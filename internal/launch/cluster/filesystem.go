package cluster

import (
	"slices"

	"golang.org/x/sys/unix"

	"github.com/gprof-mpi/gprof-mpi/internal/host/environ"
	"github.com/gprof-mpi/gprof-mpi/internal/settings"
)

// The numbers that statfs gives for NFS, Lustre, GPFS, BeeGFS, Ceph, PanFS, OrangeFS, AFS, SMB and CIFS.
var networkFileSystems = []uint32{
	unix.NFS_SUPER_MAGIC, 0x0bd00bd0, 0x47504653, 0x19830326, unix.CEPH_SUPER_MAGIC, 0xaad7aaea, 0x20030528,
	unix.AFS_SUPER_MAGIC, unix.SMB2_SUPER_MAGIC, unix.CIFS_SUPER_MAGIC,
}

// isShared reports whether other hosts can be taken to see a path. The setting overrides the guess from
// the kind of file system. A wrong "no" only costs a little time.
func isShared(path string, env environ.List) bool {
	if value := env.Get(settings.Shared.Name); value == "yes" || value == "no" {
		return value == "yes"
	}
	var info unix.Statfs_t
	return unix.Statfs(path, &info) == nil && slices.Contains(networkFileSystems, uint32(info.Type))
}
