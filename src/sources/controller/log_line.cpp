#include "sources/controller/log_line.hpp"

#include "base/text.hpp"
#include "model/timeline.hpp"
#include "slurm/job_id.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>

namespace tresor::sources {
namespace {

// A message is known by how it starts, so that text which users put into other messages is never taken for one.
struct Message {
  std::string_view start; // Up to the job.
  std::string_view rest;  // Somewhere after the job.
  std::string_view event;
};

constexpr auto k_messages = std::to_array<Message>({
    {"sched: Allocate ", " NodeList=", model::timeline::k_allocated},
    {"sched: _slurm_rpc_allocate_resources ", " NodeList=", model::timeline::k_allocated},
    {"_slurm_rpc_allocate_resources ", " NodeList=", model::timeline::k_allocated},
    {"sched/backfill: _start_job: Started ", " on ", model::timeline::k_allocated},
    {"backfill: Started ", " on ", model::timeline::k_allocated},
    {"prolog_running_decr: Configuration for ", "complete", model::timeline::k_prolog_done},
    {"job_time_limit: Configuration for ", "complete", model::timeline::k_ready},
    {"_pick_step_nodes: Configuration for ", "complete", model::timeline::k_ready},
    {"_pick_step_nodes_cpus: Configuration for ", "complete", model::timeline::k_ready},
    {"Configuration for ", "complete", model::timeline::k_ready},
    {"Resetting ", "start time for node power up", model::timeline::k_restarted},
    {"_job_complete: ", " WEXITSTATUS ", model::timeline::k_ran},
    {"job_complete: ", " WEXITSTATUS ", model::timeline::k_ran},
    {"Time limit exhausted for ", "", model::timeline::k_ran},
});

// Nov 02 08:00:00, or Nov  2 08:00:00.123456 and more.
std::optional<CalendarTime> parse_time_without_year(std::string_view stamp) {
  constexpr std::array<std::string_view, 12> k_months{"Jan", "Feb", "Mar", "Apr", "May", "Jun",
                                                      "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"};
  const auto* const month = std::ranges::find(k_months, stamp.substr(0, 3));
  if (month == k_months.end()) {
    return std::nullopt;
  }
  const auto [day, rest] = split_once(trim(stamp.substr(3)), ' ');
  const std::optional<WrittenTime> in_leap_year =
      parse_time(fmt::format("2000-{}-{}T{}", month - k_months.begin() + 1, day, split_once(rest, ' ').first));
  return in_leap_year ? std::optional(to_calendar(in_leap_year->wall)) : std::nullopt;
}

// JobId=7, JobID=7, job 7, JobId=5_2(7) or JobId=6+1(7).
std::optional<JobEvent> parse_job(std::string_view text) {
  for (const std::string_view prefix : {"JobId=", "job ", "job_id "}) {
    text.remove_prefix(starts_with_ignoring_case(text, prefix) ? prefix.size() : 0);
  }
  const auto [label, bracketed] = split_once(split_once(text, ' ').first, '(');
  const std::optional<slurm::JobId> job = slurm::parse_job_id(label);
  if (job && bracketed.empty() && !job->task && !job->het_offset) {
    return JobEvent{.id = job->base};
  }
  const Int id = parse_int(split_once(bracketed, ')').first);
  return job && id ? std::optional(JobEvent{"", *id, job->base, job->task, job->het_offset}) : std::nullopt;
}

} // namespace

std::optional<LogLine> parse_log_line(std::string_view line) {
  constexpr std::string_view k_daemon = " slurmctld";
  LogLine parsed;
  std::string_view stamp;
  if (line.starts_with('[')) {
    std::tie(stamp, parsed.message) = split_once(line.substr(1), ']');
  } else if (const size_t daemon = line.find(k_daemon); daemon != std::string_view::npos) {
    stamp = line.substr(0, daemon);
    parsed.message = split_once(line.substr(daemon), ':').second;
  }
  parsed.message = trim(parsed.message);
  if (parsed.message.starts_with("slurmctld: ")) {
    parsed.message.remove_prefix(k_daemon.size() + 1);
  }
  if (const std::optional<CalendarTime> time = parse_time_without_year(stamp)) {
    parsed.time_without_year = *time;
    return parsed;
  }
  parsed.time = parse_time(line.starts_with('[') ? stamp : split_once(stamp, ' ').first);
  return parsed.time ? std::optional(parsed) : std::nullopt;
}

std::optional<JobEvent> parse_job_event(std::string_view message) {
  for (const Message& known : k_messages) {
    if (message.starts_with(known.start) && message.contains(known.rest) && !message.contains("NodeList=(null)")) {
      std::optional<JobEvent> event = parse_job(message.substr(known.start.size()));
      if (event) {
        event->name = known.event;
      }
      return event;
    }
  }
  return std::nullopt;
}

} // namespace tresor::sources
