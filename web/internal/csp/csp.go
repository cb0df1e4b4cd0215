// Package csp helps to write a content security policy.
package csp

import (
	"crypto/sha256"
	"encoding/base64"
)

// Hash returns the source that allows an inline script or style with this text.
func Hash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}
