package launch

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/gprof-mpi/gprof-mpi/internal/launch/cluster"
	"github.com/gprof-mpi/gprof-mpi/internal/result"
	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
)

// Fetch brings into the result dir what other hosts have kept of it, through a launcher, and says what came of that.
func Fetch(dir string, launcher []string, say func(format string, args ...any)) error {
	absolute, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	executable, err := os.Executable()
	if err != nil {
		return err
	}
	ctx, stop := interruptible()
	defer stop()
	outcome, err := cluster.Fetch(ctx, absolute, executable, launcher)
	switch {
	case err != nil:
		return err
	case outcome.Hosts > 0:
		say("fetched the files of %s; read them with: %s", human.Count(outcome.Hosts, "host"), result.ReportCommand(dir))
	case outcome.Problem == nil && result.Files(dir) == nil:
		return fmt.Errorf("neither this host nor the others have a result at %s; give the path that the job wrote to", absolute)
	case outcome.Problem == nil:
		say("the hosts have nothing new for %s", absolute)
	}
	if outcome.Partial {
		say("the result is still partial; its report names what is missing")
	}
	switch {
	case outcome.Problem == nil:
		return nil
	case outcome.Unreached != nil:
		return fmt.Errorf("cannot fetch from %s: %w; the files stay there, so try again later", human.Names(outcome.Unreached), outcome.Problem)
	}
	return fmt.Errorf("cannot fetch: %w; the files stay where they are, so try again later", outcome.Problem)
}
