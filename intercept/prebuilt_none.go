//go:build linux && !prebuilt

package intercept

// prebuilt is empty in a build from source, which compiles the library on first use.
var prebuilt string
