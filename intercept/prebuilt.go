//go:build linux && prebuilt

package intercept

import _ "embed" // for the library

// prebuilt is the library for this processor, with its checksum. scripts/dist supplies the file.
//
//go:embed prebuilt.so
var prebuilt string
