package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gprof-mpi/gprof-mpi/exporters"
	"github.com/gprof-mpi/gprof-mpi/internal/course/grade"
	"github.com/gprof-mpi/gprof-mpi/internal/course/sheet"
)

func sameFolder(a, b string) bool {
	first, _ := os.Stat(a)
	second, _ := os.Stat(b)
	return os.SameFile(first, second)
}

func gradeCommand() *cobra.Command {
	var keyDir, format, sheetFile, output string
	var schema bool
	cmd := &cobra.Command{
		Use:   "grade --key KEY_DIR SUBMISSION...",
		Short: "Score students' answers against the keys",
		Long: fmt.Sprintf(`Score files of answers, or all files below folders, against the keys that
`+"`gprof-mpi answer --ids`"+` made. Every lost point gets a reason, and missing,
duplicate and misnamed submissions are listed. A file may have %d KiB.`, grade.LargestFile>>10),
		Example: "  gprof-mpi grade --key keys --format csv -o grades.csv submissions",
		PreRunE: func(_ *cobra.Command, args []string) error {
			format = strings.ToLower(format)
			switch {
			case schema: // it needs no keys
			case keyDir == "" || len(args) == 0:
				return errors.New("name the keys and the submissions, as in: gprof-mpi grade --key keys submissions")
			case filepath.Ext(output) == ".json" && sameFolder(filepath.Dir(output), keyDir):
				return fmt.Errorf("%s would lie among the keys; choose another place with -o", output)
			case grade.Formats[format] == nil:
				return fmt.Errorf("there is no format %q; choose one of text, csv, json", format)
			}
			return nil
		},
		RunE: action(func(_ *cobra.Command, args []string) (err error) {
			if schema {
				return writeString(output, grade.Schema)
			}
			var s *sheet.Sheet
			if sheetFile != "" {
				s, err = sheet.Load(sheetFile, "")
				if err != nil {
					return err
				}
			}
			class, err := grade.Grade(keyDir, s, args)
			if err != nil {
				return err
			}
			if format != "text" || output != "" {
				say("%s", class.Summary())
			}
			return writeTo(output, func(w io.Writer, _ exporters.Options) error { return grade.Formats[format](w, class) })
		}),
	}
	flags := cmd.Flags()
	flags.StringVar(&keyDir, "key", "", "the folder `KEY_DIR` of <ID>.json")
	flags.StringVarP(&format, "format", "f", "text", "the output's `FORMAT`: text, csv or json")
	flags.StringVar(&sheetFile, "sheet", "", "take points and tolerances from the sheet `FILE`, and not from the one kept with the keys")
	flags.StringVarP(&output, "output", "o", "", "write to `FILE` instead of stdout")
	flags.BoolVar(&schema, "schema", false, schemaHelp)
	_ = cmd.MarkFlagDirname("key") // the flag exists
	_ = cmd.RegisterFlagCompletionFunc("format", cobra.FixedCompletions([]string{"text", "csv", "json"}, cobra.ShellCompDirectiveNoFileComp))
	return cmd
}
