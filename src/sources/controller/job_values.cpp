#include "sources/controller/job_values.hpp"

#include "slurm/state.hpp"
#include "slurm/values.hpp"
#include "sources/printed_time.hpp"

#include <algorithm>
#include <array>

namespace tresor::sources {
namespace {

void set_owner(Text& name, Int& id, const Text& text) {
  if (text) {
    const size_t bracket = text->rfind('(');
    name = text->substr(0, bracket);
    if (bracket != std::string_view::npos && text->ends_with(')')) {
      id = parse_int(text->substr(bracket + 1, text->size() - bracket - 2));
    }
  }
}

void set_array_tasks(model::Job& job, std::string_view tasks) {
  constexpr int64_t k_no_task = 4294967294;
  job.array_task = parse_int(tasks);
  if (job.array_task >= k_no_task) {
    job.array_task.reset();
  } else if (!job.array_task) {
    const auto [list, most_running] = split_once(tasks, '%');
    job.pending_tasks = list;
    job.pending_task_count = slurm::count_tasks(list);
    job.most_running_tasks = parse_int(most_running);
  }
}

Instant earliest_from(const Zone::Readings& time, Instant bound) {
  return time.earlier >= bound ? time.earlier : time.later;
}

} // namespace

std::optional<Zone::Readings> read_time(std::string_view key, const Text& text, const Zone& zone) {
  constexpr std::array<std::string_view, 5> k_no_time{"", "unknown", "none", "n/a", "\"none\""};
  if (!text) {
    return std::nullopt;
  }
  if (const std::optional<WrittenTime> time = parse_printed_time(*text)) {
    const Instant exact = zone.to_instant(*time);
    const Zone::Readings readings = time->offset_seconds ? Zone::Readings{exact, exact} : zone.readings(time->wall);
    return readings.earlier > k_day && !slurm::is_unset_time(exact) ? readings : Zone::Readings();
  }
  if (const Int seconds = parse_int(*text); seconds >= 0 && seconds < k_max_time) {
    return slurm::is_unset_time(*seconds) ? Zone::Readings() : Zone::Readings{*seconds, *seconds};
  }
  if (slurm::is_out_of_range(*text)) {
    return std::nullopt;
  }
  if (!std::ranges::contains(k_no_time, lower(*text))) {
    throw Error("{} is {}, which is not a date and time; unset SLURM_TIME_FORMAT", key, in_quotes(*text));
  }
  return Zone::Readings();
}

void set_times(model::Job& job, const Pairs& pairs, const Zone& zone) {
  const auto time = [&](std::string_view key) { return read_time(key, pairs.get(key), zone); };
  const auto submit = time("SubmitTime");
  const auto eligible = time("EligibleTime");
  const auto start = time("StartTime");
  const auto end = time("EndTime");
  const Instant first = submit ? submit->earlier : 0;
  if (start) {
    job.start = earliest_from(*start, first);
    // A start in 1970 means "never", unless the job had nodes. Then it is damaged, and must be judged as such.
    if (job.start == 0 && pairs.get("StartTime")->starts_with("19") && !pairs.get("NodeList").value_or("").empty()) {
      job.start = 1;
    }
  }
  if (end) {
    job.end = earliest_from(*end, job.start.value_or(0) + job.elapsed.value_or(0));
  }
  if (start && job.elapsed && job.end == start->later + *job.elapsed) {
    job.start = start->later;
  }
  const Instant started = job.start.value_or(0) != 0 ? *job.start : k_max_time;
  if (eligible) {
    job.eligible = eligible->later <= started ? eligible->later : eligible->earlier;
  }
  if (submit) {
    const bool is_later = submit->later <= (job.eligible.value_or(0) != 0 ? *job.eligible : started);
    job.submit = is_later ? submit->later : submit->earlier;
    if (submit->earlier != submit->later) {
      job.submit_other = is_later ? submit->earlier : submit->later;
    }
  }
}

void set_identity(model::Job& job, const Pairs& pairs) {
  job.id = job.base_id = pairs.number("JobId");
  if (!job.id) {
    throw Error("JobId is {}, which is not a job id", in_quotes(pairs.required("JobId")));
  }
  if (const Int array = pairs.number("ArrayJobId"); array > 0) {
    job.base_id = array;
    set_array_tasks(job, pairs.required("ArrayTaskId"));
    job.most_running_tasks = job.most_running_tasks ? job.most_running_tasks : pairs.number("ArrayTaskThrottle");
  } else if (const Int leader = pairs.number("HetJobId"); leader > 0) {
    job.base_id = leader;
    job.het_offset = pairs.number("HetJobOffset");
  } else if (const Int pack = pairs.number("PackJobId"); pack > 0) {
    job.base_id = pack;
    job.het_offset = pairs.number("PackJobOffset");
  }
  set_owner(job.user, job.uid, pairs.required("UserId"));
  set_owner(job.group, job.gid, pairs.get("GroupId"));
}

void set_exit_codes(model::Job& job, const Pairs& pairs) {
  job.exit_status = parsed("ExitCode", pairs.get("ExitCode"), slurm::parse_exit_code);
  job.derived_exit_status = parsed("DerivedExitCode", pairs.get("DerivedExitCode"), slurm::parse_exit_code);
}

Text read_tres(std::string_view key, const Text& text, Arena& arena) {
  const auto list = parsed(key, text, [](std::string_view printed) { return slurm::parse_tres(printed); });
  return list && !list->empty() ? Text(arena.keep(*list)) : std::nullopt;
}

Text final_state(std::string_view name) {
  if (name == "PENDING" || name.starts_with("REQUEUE") || name == "SPECIAL_EXIT") {
    return "REQUEUED";
  }
  const slurm::State* state = slurm::find_state(name);
  return state != nullptr && state->is_final ? Text(state->name) : std::nullopt;
}

void mark_never_started(model::Job& job) {
  job.start = job.elapsed = 0;
  job.node_list = "";
  job.tres_alloc.reset();
  job.alloc_cpus.reset();
  job.alloc_nodes.reset();
}

} // namespace tresor::sources
