#include "model/suspect.hpp"

#include <algorithm>
#include <array>

namespace tresor {
namespace {

constexpr std::string_view k_correct_the_times =
    "Compare the times with `sacct -D -j ID`, and check the clocks of the controller and the nodes. Correct the row in "
    "slurmdbd's job table or in the export, and import it again: plausible times replace suspect ones.";

constexpr auto k_suspect_causes = std::to_array<SuspectCause>({
    {.name = suspect::k_elapsed_too_long,
     .spoiled = Spoiled::run_time,
     .problem = "with an Elapsed longer than the time from Start to End",
     .counted = "They count from Start to End.",
     .fix = k_correct_the_times},
    {.name = suspect::k_future,
     .spoiled = Spoiled::run_time,
     .problem = "dated more than a day after the import",
     .counted = "Their run time is unknown, and they add no usage.",
     .fix = "Check the clocks of this host and of the controller. If this host's was behind, import the jobs again or "
            "run `tresor sync --full`. Otherwise correct the row in slurmdbd's job table or in the export, and import "
            "it again."},
    {.name = suspect::k_start_before_submit,
     .spoiled = Spoiled::run_time,
     .problem = "that started more than a day before they were submitted",
     .counted = "Their run time is unknown, and they add no usage.",
     .fix = k_correct_the_times},
    {.name = suspect::k_end_before_start,
     .spoiled = Spoiled::run_time,
     .problem = "that ended before they started",
     .counted = "Their run time is unknown, and they add no usage.",
     .fix = k_correct_the_times},
    {.name = suspect::k_runaway,
     .spoiled = Spoiled::run_time,
     .problem = "that Slurm's database never saw end",
     .counted = "They count up to their time limit.",
     .fix = "Run `sacctmgr show runawayjobs` and let it fix them, then sync or import again. Slurm then ends each job "
            "at its start, so it counts nothing."},
    {.name = suspect::k_zero_cpus,
     .spoiled = Spoiled::cpus,
     .problem = "that ran with 0 CPUs",
     .counted = "Their CPUs are unknown, and so are their GPUs unless the record shows some.",
     .fix = "Slurm lost the allocation, often while slurmdbd was unreachable. Import a source that has it, such as the "
            "job completion log or an export with AllocTRES."},
    {.name = suspect::k_wrong_start,
     .spoiled = Spoiled::dates,
     .problem = "with a Start long before their Submit",
     .counted = "They count for their Elapsed, up to their End. Their wait is unknown.",
     .fix = k_correct_the_times},
    {.name = suspect::k_wrong_end,
     .spoiled = Spoiled::dates,
     .problem = "with an End before their Start or in the future",
     .counted = "They count for their Elapsed, from their Start.",
     .fix = k_correct_the_times},
    {.name = suspect::k_wrong_submit,
     .spoiled = Spoiled::dates,
     .problem = "with an impossible Submit",
     .counted = "Their usage counts in full. Their wait is unknown.",
     .fix = k_correct_the_times},
    {.name = suspect::k_cpu_time,
     .spoiled = Spoiled::measurement,
     .problem = "with more than twice the CPU time that their CPUs can deliver",
     .counted = "Their usage counts in full. Their CPU time is unknown.",
     .fix = "Confine jobs to their CPUs with TaskPlugin=task/cgroup and ConstrainCores=yes, and measure them with "
            "JobAcctGatherType=jobacct_gather/cgroup."},
    {.name = suspect::k_placeholder,
     .spoiled = Spoiled::measurement,
     .problem = "with a placeholder where a measurement should be",
     .counted = "Their usage counts in full. That measurement is unknown.",
     .fix = "Look in slurmd's log on their nodes for errors of the JobAcctGather and AcctGatherEnergy plugins."},
});

const SuspectCause* find_suspect_cause(std::string_view name) {
  return std::ranges::find(k_suspect_causes, name, &SuspectCause::name);
}

} // namespace

std::span<const SuspectCause> suspect_causes() {
  return k_suspect_causes;
}

bool spoils(const Text& cause, Spoiled part) {
  if (!cause) {
    return false;
  }
  const SuspectCause* found = find_suspect_cause(*cause);
  return found != k_suspect_causes.end() && found->spoiled == part;
}

void mark_suspect(Job& job, std::string_view cause) {
  if (!job.suspect || find_suspect_cause(cause) < find_suspect_cause(*job.suspect)) {
    job.suspect = cause;
  }
}

} // namespace tresor
