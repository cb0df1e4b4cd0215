//go:build linux

package intercept

import (
	"errors"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/gprof-mpi/gprof-mpi/internal/settings"
)

// ErrNoCache is the cause of the error when no folder is fit to hold the library.
var ErrNoCache = errors.New("no place to keep the profiling library")

// cacheFolder creates the folder for this build in the first usable place.
func cacheFolder() (string, error) {
	roots := []string{os.Getenv(settings.Cache.Name)}
	if roots[0] == "" {
		roots[0] = filepath.Join(os.TempDir(), fmt.Sprint("gprof-mpi-", os.Geteuid()))
		if cache, err := os.UserCacheDir(); err == nil {
			roots = []string{filepath.Join(cache, "gprof-mpi"), roots[0]}
		}
	}
	var problems []string
	for _, root := range roots {
		root, err := filepath.Abs(root)
		dir := filepath.Join(root, buildID())
		if err == nil {
			err = prepareCache(root, dir)
		}
		if err == nil {
			return dir, nil
		}
		problems = append(problems, err.Error())
	}
	return "", fmt.Errorf("%w: %s; "+
		"set GPROF_MPI_CACHE to a folder that only you can change", ErrNoCache, strings.Join(problems, ", and "))
}

func prepareCache(root, dir string) error {
	if strings.ContainsAny(dir, " :") {
		return fmt.Errorf("%s has a space or a colon, which LD_PRELOAD cannot express", root)
	}
	// Whoever can replace the library runs code in the user's jobs.
	check := func() error {
		if path := othersCanChange(dir); path != "" {
			return fmt.Errorf("another user can change %s", path)
		}
		return nil
	}
	if err := check(); err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	if err := check(); err != nil {
		return err
	}
	var fsInfo unix.Statfs_t
	if unix.Statfs(dir, &fsInfo) == nil && fsInfo.Flags&unix.ST_NOEXEC != 0 {
		return fmt.Errorf("%s is mounted noexec", root)
	}
	if err := unix.Access(dir, unix.W_OK); err != nil && !intact(filepath.Join(dir, libraryName)) {
		return fmt.Errorf("cannot write to %s: %w", dir, err)
	}
	return nil
}

// othersCanChange returns a file, link or folder through which another user could replace
// what is at the absolute path, or "". What does not exist yet is safe as far as it goes.
func othersCanChange(path string) string {
	const maxLinks = 40
	// In a user namespace, the administrator has some other number.
	var top unix.Stat_t
	_ = unix.Stat("/", &top)
	rest := strings.Split(path, "/")
	for at, links := "/", 0; len(rest) > 0; {
		next := filepath.Join(at, rest[0])
		rest = rest[1:]
		var s unix.Stat_t
		if unix.Lstat(next, &s) != nil {
			return ""
		}
		if int(s.Uid) != os.Geteuid() && s.Uid != 0 && s.Uid != top.Uid {
			return next
		}
		if target, err := os.Readlink(next); err == nil {
			links++
			if links > maxLinks {
				return next
			}
			rest = append(strings.Split(target, "/"), rest...)
			if filepath.IsAbs(target) {
				at = "/"
			}
			continue
		}
		// In a sticky folder, others can add entries, and not replace ours.
		open := s.Mode&unix.S_IWOTH != 0 || s.Mode&unix.S_IWGRP != 0 && s.Gid != 0 && !isOwnGroup(s.Gid)
		if open && (s.Mode&unix.S_ISVTX == 0 || len(rest) == 0) {
			return next
		}
		at = next
	}
	return ""
}

// isOwnGroup reports whether a group is the one that many systems give each user alone.
func isOwnGroup(gid uint32) bool {
	me, err := user.Current()
	if err != nil || me.Gid != fmt.Sprint(gid) {
		return false
	}
	group, err := user.LookupGroupId(me.Gid)
	return err == nil && group.Name == me.Username
}
