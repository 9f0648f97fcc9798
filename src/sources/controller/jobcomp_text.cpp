// jobcomp/filetxt, of Slurm 16.05 to 26.05.
#include "slurm/values.hpp"
#include "sources/controller/job_values.hpp"
#include "sources/controller/readers.hpp"
#include "sources/terminal_text.hpp"

#include <array>

namespace tresor::sources {
namespace {

constexpr auto k_after_completed_name = std::to_array<std::string_view>({"JobState Partition TimeLimit StartTime"});
constexpr auto k_after_folder = std::to_array<std::string_view>({"ReservationName Tres", "ReservationName Gres"});
constexpr auto k_completion_texts =
    std::to_array<FreeText>({{"Name", k_after_completed_name, true}, {"WorkDir", k_after_folder, true}});

bool starts_record(std::string_view line) {
  const auto [id, rest] = split_once(line, ' ');
  return id.starts_with("JobId=") && rest.starts_with("UserId=");
}

void read_record(std::string_view record, RecordSink& sink) {
  const Pairs pairs(record, k_completion_texts);
  const std::string_view named = pairs.get("Cluster").value_or("");
  const std::string_view cluster = named == "unknown" ? "" : named;
  pairs.required(pairs.get("ReservationName") ? "ExitCode" : "WorkDir");

  Arena arena;
  model::Job job;
  job.origin = model::origin::k_jobcomp;
  set_identity(job, pairs);
  job.name = pairs.get("Name");
  job.state = final_state(pairs.required("JobState"));
  job.partition = pairs.get("Partition");
  job.time_limit_minutes = parsed("TimeLimit", pairs.get("TimeLimit"), slurm::parse_time_limit);
  pairs.required("EndTime");
  set_times(job, pairs, sink.zone(cluster));
  job.node_list = pairs.required("NodeList");
  job.alloc_nodes = pairs.number("NodeCnt");
  job.alloc_cpus = pairs.number("ProcCnt");
  job.work_dir = pairs.get("WorkDir");
  job.reservation = pairs.get("ReservationName");
  job.tres_req = read_tres("Tres", pairs.get("Tres"), arena);
  job.gres_req = pairs.get("Gres");
  job.account = pairs.get("Account");
  job.qos = pairs.get("QOS");
  job.wckey = pairs.get("WcKey");
  set_exit_codes(job, pairs);
  if (job.node_list->empty() || job.start == 0) {
    mark_never_started(job);
  }
  sink.job(cluster, job, {});
}

} // namespace

bool is_jobcomp_text(std::string_view head, const ReadOptions& /*options*/) {
  // The first line may be the end of a record that rotation or tail has cut.
  const auto [first, rest] = split_once(trim(head), '\n');
  return (starts_record(first) || (first.contains('=') && starts_record(rest))) && head.contains(" ProcCnt=");
}

void read_jobcomp_text(Input& input, const ReadOptions& /*options*/, RecordSink& sink) {
  std::string record;
  int64_t line_number = 1;
  bool is_complete = false;
  const auto finish_record = [&] {
    try {
      if (!trim(record).empty()) {
        read_record(record, sink);
      }
    } catch (const Error& error) {
      sink.bad_row(line_number, trim(record), error.what());
    }
    record.clear();
    line_number = input.line_number();
  };
  while (const std::optional<std::string_view> line = input.line()) {
    // A name or folder may hold line breaks.
    if (starts_record(*line) || is_complete || record.size() > Input::k_longest_line) {
      finish_record();
    }
    if (record.empty() && is_prose(*line)) {
      is_complete = true;
      continue;
    }
    record.append(*line).append("\n");
    is_complete = line->contains(" ExitCode=");
  }
  finish_record();
  sink.note("jobcomp/filetxt records the resources asked for and not those allocated, and no suspensions.");
}

} // namespace tresor::sources
