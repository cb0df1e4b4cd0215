package keys

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/gprof-mpi/gprof-mpi/internal/text/jsonout"
	"github.com/gprof-mpi/gprof-mpi/profile"
)

// programsFile lies beside the keys, and holds the checksum of each executable that they were made with, by its path.
const programsFile = ".programs"

// readPrograms takes a file that is missing or damaged for an empty one.
func readPrograms(dir string) map[string]string {
	var sums map[string]string
	data, err := os.ReadFile(filepath.Join(dir, programsFile))
	if err != nil || json.Unmarshal(data, &sums) != nil || sums == nil {
		return map[string]string{}
	}
	return sums
}

// checksumOf returns "" for a file that cannot be read.
func checksumOf(path string) string {
	f, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer f.Close()
	sum := sha256.New()
	if _, err := io.Copy(sum, f); err != nil {
		return ""
	}
	return hex.EncodeToString(sum.Sum(nil))
}

// recordPrograms records the executable of a job's first rank. The command names only the script that starts it.
func recordPrograms(dir string, job *profile.Job) error {
	sums := readPrograms(dir)
	first := job.Ranks[0]
	for _, m := range first.Node.Modules {
		if len(first.Command) > 0 && filepath.Base(m.Path) == filepath.Base(first.Command[0]) {
			sums[m.Path] = checksumOf(m.Path)
		}
	}
	return os.WriteFile(filepath.Join(dir, programsFile), []byte(jsonout.JSON(sums)), 0o666)
}

// checkPrograms refuses to go on with keys whose program has changed, because they may be wrong for the new one.
func checkPrograms(dir string) error {
	for path, then := range readPrograms(dir) {
		if now := checksumOf(path); then != "" && now != "" && now != then {
			return fmt.Errorf("%s has changed since the keys in %s were made; choose another folder with -o, "+
				"or remove %s if they still hold", path, dir, filepath.Join(dir, programsFile))
		}
	}
	return nil
}
