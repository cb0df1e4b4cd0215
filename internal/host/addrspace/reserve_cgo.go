//go:build linux && cgo

package addrspace

// #cgo LDFLAGS: -Wl,--wrap=mmap -Wl,--wrap=pthread_attr_init
import "C"
