package main

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/gprof-mpi/gprof-mpi/analyze"
	"github.com/gprof-mpi/gprof-mpi/internal/course/sheet"
	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
	"github.com/gprof-mpi/gprof-mpi/internal/text/terminal"
)

type answerFlags struct {
	id, ids, function, sheet, output string
	job, ranks                       int
	timeout                          time.Duration
}

func answerCommand() *cobra.Command {
	var f answerFlags
	cmd := &cobra.Command{
		Use:   "answer [DIR] --id ID | answer --ids FILE -o KEY_DIR -- COMMAND [ARG...]",
		Short: "Answer an assignment's questions from a result, or make a class's keys",
		Long: `Answer an assignment's questions from a result: DIR, or the newest in the current
folder. The answers go to stdout as JSON, and their evidence to stderr. If the
result does not support an answer, none is printed and the exit status is 1.

With --ids, run COMMAND once for each ID in FILE, in the place of {id}, and write
KEY_DIR/<ID>.json. The same command goes on where it stopped.

A sheet is a JSON file {"questions": [...]}. A question has:
  field      its name in the answer
  ask        mpi-hotspot, late-rank, late-function, hotspot, kernel or value
  function   the one that a kernel question is about
  query      a jq expression on what is found; for value, on the JSON report
  options    a list of {"answer", "text", "when"}, where when is a jq condition
  points, tolerance   for grade: 1 by default, and a share such as 0.1`,
		Example: `  gprof-mpi answer --id 2020000000 -o 2020000000.json
  gprof-mpi answer --ids ids.txt -o keys -- ./run.sh {id}`,
		DisableFlagsInUseLine: true,
		PreRunE:               f.check,
		RunE: action(func(_ *cobra.Command, args []string) error {
			s, err := sheet.Load(f.sheet, f.function)
			if err != nil {
				return err
			}
			if f.ids != "" {
				return f.makeKeys(s, args)
			}
			return f.answer(s, args)
		}),
	}
	flags := cmd.Flags()
	flags.StringVar(&f.id, "id", "", "the student's `ID`")
	flags.StringVar(&f.ids, "ids", "", "make keys for the IDs in `FILE`, one on each line")
	flags.StringVar(&f.function, "function", "", "ask about the function `NAME` instead of lipsum")
	flags.StringVar(&f.sheet, "sheet", "", "answer the questions in `FILE` instead of the built-in ones")
	flags.StringVarP(&f.output, "output", "o", "", "write to the file `PATH` instead of stdout; with --ids, the folder of keys")
	flags.IntVar(&f.job, "job", 0, "answer for job `N`, from 1 (default: the one with the most rank-seconds)")
	flags.IntVarP(&f.ranks, "ranks", "n", 0, "with --ids, start `N` ranks as run does")
	flags.DurationVar(&f.timeout, "timeout", 0, "with --ids, give up on an ID after `TIME`, such as 5m")
	return cmd
}

func (f *answerFlags) check(cmd *cobra.Command, args []string) error {
	changed := cmd.Flags().Changed
	switch {
	case (f.id == "") == (f.ids == ""):
		return errors.New("give either --id, to answer from a result, or --ids, to make a class's keys")
	case changed("job") && f.job < 1 || changed("ranks") && f.ranks < 1 || f.timeout < 0:
		return errors.New("--job and -n count from 1, and --timeout cannot be negative")
	case changed("function") && f.function == "" || changed("sheet") && f.sheet == "":
		return errors.New("--function and --sheet cannot be empty")
	case f.ids == "" && (len(args) > 1 || changed("ranks") || changed("timeout")):
		return errors.New("--id reads one result, and runs nothing; first: gprof-mpi run -- ./run.sh " + human.Command(f.id))
	case f.ids == "":
		return sheet.CheckID(f.id)
	}
	return f.checkKeys(args)
}

func (f *answerFlags) answer(s *sheet.Sheet, args []string) error {
	report, err := readReport(args, analyze.Options{Job: f.job})
	if err != nil {
		return err
	}
	answers, err := s.Answer(report)
	if err != nil {
		return err
	}
	for _, a := range answers {
		fmt.Fprintln(os.Stderr, human.Plain(a.String()))
		for _, evidence := range a.Evidence {
			fmt.Fprintln(os.Stderr, "  "+strings.Join(terminal.Wrap(human.Plain(evidence), 78), "\n  "))
		}
	}
	command := strings.Join(slices.Concat(report.Job.LaunchCommand, report.Job.Command), " ")
	if !regexp.MustCompile(`(^|[^[:alnum:]])` + regexp.QuoteMeta(f.id) + `($|[^[:alnum:]])`).MatchString(command) {
		say("mind that %s is not in the command of this result (%.100s); if the program depends on the ID, run it with yours",
			f.id, human.Command(report.Job.Command...))
	}
	if unanswered := answers.Unanswered(); len(unanswered) > 0 {
		return fmt.Errorf("the result does not support %s, so no answer is written", human.Count(len(unanswered), "answer"))
	}
	return writeString(f.output, answers.JSON(f.id))
}
