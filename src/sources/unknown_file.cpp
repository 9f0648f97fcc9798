#include "sources/unknown_file.hpp"

#include "base/text.hpp"
#include "sources/delimited.hpp"
#include "sources/terminal_text.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>

namespace tresor::sources {
namespace {

struct UnsupportedKind {
  std::array<std::string_view, 2> signs; // The start of the file holds both.
  std::string_view name;
  std::string_view advice;
};

constexpr std::string_view k_export_jobs = "export jobs with 'sacct -a -D -P -o ALL', or run 'tresor sync --sacct'";
constexpr std::string_view k_export_nodes = "import slurm.conf or the text of 'scontrol show node'";
constexpr std::string_view k_export_accounts = "import the text of 'sacctmgr -P show assoc tree'";

constexpr auto k_unsupported_kinds = std::to_array<UnsupportedKind>({
    {{"JOBID", "NODELIST(REASON)"}, "the output of squeue, which has no finished jobs", k_export_jobs},
    {{"JOBID", "FAIRSHARE"}, "the output of sprio", k_export_jobs},
    {{"Job ID: ", "CPU Efficiency: "}, "the output of seff, which has no dates", k_export_jobs},
    {{"PARTITION", "AVAIL"}, "the output of sinfo", k_export_nodes},
    {{"NODELIST", "PARTITION"}, "the output of sinfo", k_export_nodes},
    {{"sdiag output at", ""}, "the output of sdiag", k_export_jobs},
    {{"{", R"("job_state")"},
     "the JSON of squeue or scontrol",
     "import 'sacct --json', or the text of 'scontrol show job'"},
    {{"{", R"("associations")"}, "the JSON of sacctmgr", k_export_accounts},
    {{"{", R"("partitions")"}, "the JSON of sinfo or scontrol", k_export_nodes},
    {{"meta:\n", "jobs:"}, "YAML", "export with 'sacct --json'"},
    {{"#!", "#SBATCH"}, "a batch script", k_export_jobs},
    {{"<html", ""}, "a web page", "download the file itself"},
    {{"ReservationName=", "StartTime="},
     "the output of scontrol show reservation",
     "import 'sacctmgr -P show reservation'"},
    {{"Time|Action|Actor", ""}, "the output of sacctmgr show transactions", k_export_accounts},
    {{"Job Sizes ", "Time reported in"},
     "a job report of sreport",
     "import 'sreport -P -t seconds cluster AccountUtilizationByUser'"},
    {{"sacct: error:", ""}, "an error message of sacct", "run the export again"},
    {{"sacct: command not found", ""}, "an error message of the shell", "run the export where Slurm is installed"},
});

std::string_view nearest_format(std::string_view line, std::string_view next_line) {
  if (line.starts_with('{') || line.starts_with('[')) {
    return R"(the JSON of 'sacct --json', whose jobs have "job_id" and "time")";
  }
  if (is_ruler(next_line)) {
    return "a table of sacct, which needs a JobID column, or of sacctmgr, which needs the option -P";
  }
  if (has_delimiter(line)) {
    return "a table of 'sacct -P', which needs a JobID column, or of 'sacctmgr -P show'";
  }
  if (line.contains('=')) {
    return "slurm.conf or the output of 'scontrol show', which have keys such as NodeName or JobId";
  }
  return "the output of 'sacct -a -D -P -o ALL'";
}

} // namespace

std::optional<std::string> identify_unsupported_file(std::string_view head) {
  constexpr size_t k_sample_size = 8 << 10;
  head = head.substr(0, k_sample_size);
  for (const UnsupportedKind& kind : k_unsupported_kinds) {
    if (head.contains(kind.signs[0]) && head.contains(kind.signs[1])) {
      return fmt::format("it looks like {}. Instead, {}", kind.name, kind.advice);
    }
  }
  return std::nullopt;
}

std::string describe_unknown_file(std::string_view head) {
  std::string_view line;
  while (!head.empty() && (line.empty() || is_prompt(line))) {
    line = trim(take_until(head, '\n'));
  }
  if (line.empty()) {
    return "it has only blank lines";
  }
  return fmt::format("it starts with {}. The nearest kind is {}", in_quotes(line),
                     nearest_format(line, take_until(head, '\n')));
}

} // namespace tresor::sources
