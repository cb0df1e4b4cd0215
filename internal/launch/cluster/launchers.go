package cluster

import "strings"

// launcherKind is what we know of one kind of launcher's options. Each set lists names without their dashes.
type launcherKind struct {
	// By the number of arguments that follow an option.
	flags, oneValue, twoValues optionSet
	// hostLists take names with commas between, and hostFiles a path.
	hostLists, hostFiles optionSet
	// hostOption is the one of hostLists that we write ourselves, with its dashes.
	hostOption string
	// connection options say how hosts are reached, and so hold for our own launches too.
	connection optionSet
	// noRewrite options name the program elsewhere, or act on the program's file, so that no shell can be put before it.
	noRewrite optionSet
	// envFilters keep variables from the ranks.
	envFilters optionSet
}

type optionSet map[string]bool

func setOf(list string) optionSet {
	s := optionSet{}
	for name := range strings.FieldsSeq(list) {
		s[name] = true
	}
	return s
}

// Open MPI 4 and 5.
var openMPI = &launcherKind{
	flags: setOf(`allow-run-as-root bind-to-core bind-to-socket bycore bynode byslot continuous d debug-daemons debug-daemons-file
		debug-devel disable-recovery display-allocation display-devel-allocation display-devel-map display-diffable-map display-map
		display-topo do-not-resolve enable-recovery fwd-mpirun-port get-stack-traces hetero-nodes index-argv-by-rank
		leave-session-attached merge-stderr-to-stdout no-app-prefix nolocal nooversubscribe noprefix novm output-proctable
		oversubscribe pernode q quiet report-bindings report-child-jobs-separately report-state-on-timeout set-cwd-to-session-dir
		set-sid show-progress tag-output timestamp-output use-hwthread-cpus use-regexp v verbose xml`),
	oneValue: setOf(`add-host add-hostfile am app app-pmix-prefix bind-to c cartofile cf cpu-list cpu-set cpus-per-proc cpus-per-rank debugger
		default-hostfile display forward-signals gpu-support H hnp host hostfile launch-agent machinefile map-by max-restarts max-vm-size
		N n np npernode npersocket ompi-server output output-filename path personality pmix-prefix ppr prefix preload-files pset
		rank-by rankfile report-events report-pid report-uri rf runtime-options set-env spawn-timeout stdin timeout tmpdir tune
		unset-env wd wdir x xml-file xterm`),
	twoValues:  setOf("mca gmca prtemca pmixmca gpmixmca append-env prepend-env"),
	hostOption: "--host",
	hostLists:  setOf("H host add-host"),
	hostFiles:  setOf("hostfile machinefile default-hostfile add-hostfile rankfile rf"),
	connection: setOf("allow-run-as-root am tune launch-agent prefix noprefix pmix-prefix tmpdir fwd-mpirun-port mca gmca prtemca"),
	noRewrite:  setOf("app path s preload-binary debug debugger tv do-not-launch stop-on-exec h help V version"),
}

// MPICH, MVAPICH and Intel MPI.
var hydra = &launcherKind{
	flags: setOf(`disable-auto-cleanup disable-hostname-propagation disable-x enable-x envall envnone genvall genvnone hybrid-hosts
		l nolocal pmi-port prepend-rank prepend-timestamp print-all-exitcodes print-rank-map profile prot rr silent-abort
		skip-launch-node v verbose`),
	oneValue: setOf(`bind-to binding bootstrap bootstrap-exec bootstrap-exec-args configfile cpu-bind demux envexcl envlist errfile-pattern f
		genvexcl genvlist gpath gpus-per-proc grr gtool gtoolfile gwdir host hostfile hostlist hosts hosts-group iface launcher launcher-exec
		localhost machine machinefile machinelist machines map-by membind memory-alloc-kinds n nameserver np order-nodes
		outfile-pattern path perhost ppn prepend-pattern rankmap rmk s topolib usize wdir`),
	twoValues:  setOf("env genv"),
	hostOption: "-hosts",
	hostLists:  setOf("host hosts hostlist machines machinelist"),
	hostFiles:  setOf("f hostfile machine machinefile"),
	connection: setOf(`bootstrap bootstrap-exec bootstrap-exec-args launcher launcher-exec rmk iface localhost demux
		enable-x disable-x disable-hostname-propagation`),
	noRewrite:  setOf("configfile path gpath gdb gtool gtoolfile aps mps trace check check-mpi h help info V version"),
	envFilters: setOf("envnone genvnone envlist genvlist envexcl genvexcl"),
}

// An option of srun whose value is optional takes it only after "=", and so counts as a flag.
var srun = &launcherKind{
	flags: setOf(`X H l Z O s E Q u v I K k compress contiguous disable-status exact exclusive hold immediate kill-on-bad-exit label
		nice no-allocate no-kill oom-kill-step overcommit overlap oversubscribe preserve-env propagate quiet quit-on-interrupt reboot
		resv-ports spread-job unbuffered use-min-nodes verbose wait-for-children whole`),
	oneValue: setOf(`A b D M C S c d m e x B G i J L T F w N n o p q r t W accel-bind account acctg-freq bb bbf bcast-exclude begin chdir
		cluster cluster-constraint clusters comment constraint container container-id core-spec cores-per-socket cpu-bind cpu_bind cpu-freq
		cpus-per-gpu cpus-per-task deadline delay-boot dependency distribution epilog error exclude export extra extra-node-info
		gpu-bind gpu-freq gpus gpus-per-node gpus-per-socket gpus-per-task gres gres-flags het-group hint input job-name jobid licenses
		mail-type mail-user mcs-label mem mem-bind mem-per-cpu mem-per-gpu mincpus mpi msg-timeout network nodefile nodelist nodes
		ntasks ntasks-per-core ntasks-per-gpu ntasks-per-node ntasks-per-socket open-mode output partition prefer priority profile prolog
		qos relative reservation segment signal slurmd-debug sockets-per-node switches task-epilog task-prolog tasks-per-node
		thread-spec threads threads-per-core time time-min tmp tres-bind tres-per-task wait wckey`),
	hostOption: "-w",
	hostLists:  setOf("w nodelist"),
	connection: setOf("A account p partition q qos reservation M cluster clusters jobid"),
	noRewrite: setOf(`multi-prog bcast send-libs container container-id container-image container-name pty test-only
		external-launcher h help usage V version`),
}
