package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/signal"
	"os/user"
	"strconv"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/gprof-mpi/gprof-mpi/analyze"
	"github.com/gprof-mpi/gprof-mpi/exporters"
	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
	"github.com/gprof-mpi/gprof-mpi/web"
)

func viewCommand() *cobra.Command {
	var (
		address, host, port, ranks string
		options                    analyze.Options
	)
	cmd := &cobra.Command{
		Use:   "view [DIR]",
		Short: "Serve the web report of a result",
		Long: `Serve the web report of a result: DIR, or the newest in the current folder.

The address goes to stdout, and holds a secret without which nothing is served.
To get a file instead, use report --format html -o report.html.`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs),
		PreRunE: func(cmd *cobra.Command, _ []string) (err error) {
			host, port, err = splitAddress(address)
			if err != nil {
				return err
			}
			return checkChoice(cmd, &options, ranks)
		},
		RunE: action(func(_ *cobra.Command, args []string) error {
			listener, err := net.Listen("tcp", net.JoinHostPort(host, port))
			if err != nil {
				return fmt.Errorf("cannot serve the report: %w; choose another address with --addr, or leave it out for a free port", err)
			}
			defer listener.Close()
			report, err := readReport(args, options)
			if err != nil {
				return err
			}
			return serve(listener, host, report)
		}),
	}
	flags := cmd.Flags()
	flags.StringVar(&address, "addr", "127.0.0.1:0", "listen on `HOST:PORT`; port 0 is any that is free")
	flags.IntVar(&options.Job, "job", 0, "show job `N`, from 1 (default: the one with the most rank-seconds)")
	flags.StringVar(&ranks, "rank", "", "show the ranks in `LIST` only, such as 0,4-7 or 0-62:2 or !3")
	flags.StringVar(&options.Region, "region", "", "show the MPI_Pcontrol region `NAME` only")
	return cmd
}

// splitAddress takes a missing host for loopback, where other servers take it for every interface.
func splitAddress(address string) (host, port string, err error) {
	host, port, err = net.SplitHostPort(address)
	if err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	if err != nil {
		return "", "", fmt.Errorf("--addr %q is not a host and a port up to 65535; give one such as localhost:8080", address)
	}
	if host == "" {
		host = "127.0.0.1"
	}
	return host, port, nil
}

// serve answers requests until it is told to stop.
func serve(listener net.Listener, host string, report *analyze.Report) error {
	pprof, err := exporters.Lookup("pprof")
	if err != nil {
		return err
	}
	at := listener.Addr().(*net.TCPAddr)
	machine, err := os.Hostname()
	if err != nil {
		machine = "HOST"
	}
	site := web.Site{
		Secret: rand.Text(), Hosts: []string{host},
		Pprof: func(w io.Writer) error { return pprof.Write(w, report, exporters.Options{}) },
	}
	if !at.IP.IsLoopback() {
		site.Hosts = append(site.Hosts, machine)
	}
	handler, err := web.Handler(report, site)
	if err != nil {
		return err
	}
	server := &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: time.Minute}
	stopped, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(stopped, func() { _ = server.Close() })

	url, advice := addressAndAdvice(at, machine, site.Secret)
	fmt.Println(url)
	say("%s", advice)
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// addressAndAdvice returns the report's URL, and says how to reach it from elsewhere.
func addressAndAdvice(at *net.TCPAddr, machine, secret string) (url, advice string) {
	port := strconv.Itoa(at.Port)
	shown, target := at.String(), at.String()
	if at.IP.IsUnspecified() {
		shown, target = net.JoinHostPort(machine, port), net.JoinHostPort("127.0.0.1", port)
	}
	login := machine
	if u, err := user.Current(); err == nil && u.Username != "" {
		login = u.Username + "@" + machine
	}
	advice = fmt.Sprintf("serving the report until Ctrl-C. Whoever has its address can read it.\n"+
		"From a laptop, run\n    %s\nand open\n    http://127.0.0.1:%s/%s/\n"+
		"If you reach this machine through a login node, add -J and that node's name.",
		human.Command("ssh", "-L", port+":"+target, login), port, secret)
	if !at.IP.IsLoopback() {
		advice += fmt.Sprintf("\nWARNING: %s is not a loopback address. Other machines can connect, and the secret and the report "+
			"cross the network unencrypted. Leave out --addr and use ssh instead.", at.IP)
	}
	return fmt.Sprintf("http://%s/%s/", shown, secret), advice
}
