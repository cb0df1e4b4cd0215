package main

// cobra/doc would read the help as Markdown, and so lose its tables and every <ID>.

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/gprof-mpi/gprof-mpi/internal/version"
)

func manualCommand() *cobra.Command {
	var date string
	cmd := &cobra.Command{
		Use: "manual DIR", Short: "Write a man page for each command into DIR", Hidden: true, Args: cobra.ExactArgs(1),
		RunE: action(func(cmd *cobra.Command, args []string) error {
			if err := os.MkdirAll(args[0], 0o755); err != nil {
				return err
			}
			pages := append([]*cobra.Command{cmd.Root()}, subcommands(cmd.Root())...)
			for _, c := range pages {
				if err := os.WriteFile(filepath.Join(args[0], pageName(c)+".1"), []byte(manPage(c, date)), 0o644); err != nil {
					return err
				}
			}
			return nil
		}),
	}
	cmd.Flags().StringVar(&date, "date", "", "the pages' `DATE`, as YYYY-MM-DD")
	return cmd
}

func subcommands(c *cobra.Command) []*cobra.Command {
	return slices.DeleteFunc(slices.Clone(c.Commands()), func(sub *cobra.Command) bool { return !sub.IsAvailableCommand() })
}

func pageName(c *cobra.Command) string { return strings.ReplaceAll(c.CommandPath(), " ", "-") }

var roffEscapes = strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "`", `\(ga`, "\n.", "\n\\&.")

// roff returns text that is printed as it stands, from the start of a line on.
func roff(text string) string { return roffEscapes.Replace("\n" + text)[1:] }

// paragraphs fills text, except for paragraphs with an indented line, which keep their layout.
func paragraphs(text string) string {
	var all []string
	for p := range strings.SplitSeq(strings.TrimRight(text, "\n"), "\n\n") {
		p = roff(p)
		if strings.Contains("\n"+p, "\n ") {
			p = ".nf\n" + p + "\n.fi"
		}
		all = append(all, p+"\n")
	}
	return strings.Join(all, ".PP\n")
}

func manPage(c *cobra.Command, date string) string {
	page := fmt.Sprintf(".TH %s 1 %q \"gprof-mpi %s\"\n.nh\n.ad l\n", strings.ToUpper(pageName(c)), date, version.String())
	section := func(title, body string) {
		if strings.TrimSpace(body) != "" {
			page += ".SH " + title + "\n" + body
		}
	}
	synopsis := c.UseLine()
	var commands, options string
	for _, sub := range subcommands(c) {
		synopsis = c.CommandPath() + " COMMAND [ARG...]"
		name := `\fB` + roff(sub.Name()) + `\fR`
		if !c.HasParent() {
			name = `\fB` + roff(pageName(sub)) + `\fR(1)`
		}
		commands += ".TP\n" + name + "\n" + roff(sub.Short) + "\n"
	}
	c.NonInheritedFlags().VisitAll(func(f *pflag.Flag) { options += manOption(f) })

	section("NAME", roff(pageName(c)+" - "+c.Short)+"\n")
	section("SYNOPSIS", roff(synopsis)+"\n")
	section("DESCRIPTION", paragraphs(cmp.Or(c.Long, c.Short+".")))
	section("COMMANDS", commands)
	section("OPTIONS", options)
	section("EXAMPLES", paragraphs(c.Example))
	if c.HasParent() {
		section("SEE ALSO", `\fBgprof\-mpi\fR(1)`+"\n")
	} else {
		section("SEE ALSO", roff("The full manual, in share/doc/gprof-mpi of the installation: start at README.md.")+"\n")
	}
	return page
}

func manOption(f *pflag.Flag) string {
	value, usage := pflag.UnquoteUsage(f)
	names := `\fB` + roff("--"+f.Name) + `\fR`
	if f.Shorthand != "" {
		names = `\fB` + roff("-"+f.Shorthand) + `\fR, ` + names
	}
	if value != "" {
		names += ` \fI` + roff(value) + `\fR`
	}
	if !slices.Contains([]string{"", "0", "0s", "false", "[]"}, f.DefValue) {
		usage += " (default: " + f.DefValue + ")"
	}
	return ".TP\n" + names + "\n" + roff(usage) + "\n"
}
