// What ran, and where.
import { numbers, table, texts } from "../core/table.js";
import { link } from "../core/url.js";
import { code, facts, figure, leftOutRemark, panel, remark } from "../core/widgets.js";
import { bytes, count, seconds, whole } from "../model/format.js";

/** @param {Record<string, string>} variables */
function variablesPanel(variables) {
  const rows = Object.entries(variables);
  return panel("variables", "Variables that change performance", null, rows.length === 0 ? remark("None was set.") : table({
    id: "variables", rows, sort: "name", columns: [texts("name", "Variable", ([name]) => name), texts("value", "Value", ([, value]) => value, "name")],
  }));
}

/** @param {Context} context */
export function runView({ data, choice }) {
  const { job, sampling, overhead, other_jobs: others } = data.report;
  const chosen = new Set(data.ranks.host.filter((_, i) => choice.has[data.ranks.rank[i]]));
  const time = (/** @type {string} */ text) => new Date(text).toLocaleString();
  return [
    panel("job", "This job", null, facts([
      ["Command", code(data.command)],
      ["Launched by", job.launch_command && code(job.launch_command.join(" "))],
      ["MPI library", job.mpi_library],
    ]), facts([
      ["Status", [job.status, job.signal && `, by ${job.signal}`, job.exit_code !== null && `, exit code ${job.exit_code}`]],
      ["Started", time(job.started_at)], ["Last seen", time(job.as_of)],
      ["MPI_Init", figure(job.init_seconds, seconds)], ["Wall time", figure(job.wall_seconds, seconds)],
      ["MPI_Finalize", figure(job.finalize_seconds, seconds)],
      ["Sampling", sampling ? `${count(sampling.samples, "sample")} at ${sampling.rate_hz} Hz` : "off"],
      ["Profiler's overhead", overhead ? `about ${overhead.percent.toFixed(1)}% of the ranks' time (estimated)` : "n/a"],
    ]), leftOutRemark(data.left_out, "regions")),
    panel("hosts", "Hosts", null, table({
      id: "hosts", rows: data.report.hosts.filter((_, i) => chosen.has(i)), sort: "name", columns: [
        { id: "name", title: "Host", kind: "text", value: (host) => host.name, cell: (host) => link({ view: "ranks", host: host.name }, host.name) },
        numbers("ranks", "Ranks", (host) => host.ranks, whole),
        texts("cpu", "Processor", (host) => host.cpu_model ?? "n/a"),
        numbers("cores", "Cores", (host) => host.physical_cores ?? null, whole), numbers("cpus", "CPUs", (host) => host.logical_cpus ?? null, whole),
        numbers("memory", "Memory", (host) => host.memory_bytes ?? null, bytes),
        texts("system", "System", (host) => [host.os, host.kernel].filter(Boolean).join(", ") || "n/a"),
      ],
    })),
    job.variables && variablesPanel(job.variables),
    others.length > 0 && panel("jobs", "Other jobs in this result", null, table({
      id: "jobs", rows: others, sort: "number", columns: [
        numbers("number", "Job", (other) => other.number, whole), texts("command", "Command", (other) => other.command.join(" "), "name"),
        texts("status", "Status", (other) => other.status), numbers("ranks", "Ranks", (other) => other.ranks, whole),
      ],
    }), remark(`This page is of job ${job.number}. For another, write the report with `, code("--job N"), ".")),
  ];
}
