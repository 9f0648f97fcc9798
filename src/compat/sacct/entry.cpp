#include "compat/sacct/entry.hpp"

#include "base/text.hpp"
#include "model/run.hpp"
#include "slurm/hostlist.hpp"

namespace tresor::compat::sacct {
namespace {

constexpr int64_t k_start_received = 16;
constexpr int64_t k_million = 1'000'000;
constexpr int64_t k_highest_task = 4'000'000; // Slurm's limit on MaxArraySize.

Instant truncated_end(const Session& session) {
  return std::min(session.to, session.present);
}

// The stored total ends where an open suspension begins, or else when the record was taken.
template <typename Record>
Int suspended_by_now(const Session& session, const model::Job& job, const Record& record) {
  if (!record.suspended || record.state != "SUSPENDED" || record.end > 0) {
    return record.suspended;
  }
  const std::vector<Window> spans = model::parse_spans(job.suspensions.value_or(""));
  const bool is_open = !spans.empty() && spans.back().to == k_max_time;
  const Instant counted_until = is_open ? spans.back().from : job.as_of.value_or(session.present);
  return *record.suspended + std::max<int64_t>(session.present - counted_until, 0);
}

Int start_of(const Session& session, const model::Job& job) {
  const int64_t end = job.end.value_or(0);
  if (job.start == 0 && end != 0) {
    if (session.release < Release{22, 5}) {
      return end;
    }
    return (job.flags.value_or(k_start_received) & k_start_received) != 0 ? k_no_value : 0;
  }
  return end != 0 && job.start > end ? end : job.start;
}

Timing whole_timing(const Session& session, const model::Job& job) {
  Timing timing{start_of(session, job), job.end, job.elapsed, suspended_by_now(session, job, job)};
  const bool is_settled =
      job.origin != model::origin::k_database && job.elapsed && model::is_finished(job.state, job.end);
  if (timing.start == 0 || timing.start == k_no_value) {
    timing.elapsed = 0;
  } else if (timing.start && timing.end && !is_settled) {
    const Instant end = *timing.end != 0 ? *timing.end : session.present;
    timing.elapsed = std::max<int64_t>(end - *timing.start - timing.suspended.value_or(0), 0);
  }
  return timing;
}

// Slurm leaves out a suspension that is still open.
Timing truncated_timing(const Session& session, const model::Job& job, const Timing& whole) {
  Window span{0, job.end.value_or(0) == 0 ? truncated_end(session) : std::min(*job.end, truncated_end(session))};
  span.from = *whole.start == 0 || *whole.start == k_no_value ? span.to : std::max(*whole.start, session.from);
  int64_t suspended = 0;
  if (job.suspensions) {
    for (const Window suspension : model::parse_spans(*job.suspensions)) {
      suspended += suspension.to == k_max_time ? 0 : suspension.clipped_to(span).seconds();
    }
  } else if (job.end > 0 && job.origin != model::origin::k_database) {
    suspended = Window{*job.end - job.suspended.value_or(0), *job.end}.clipped_to(span).seconds();
  }
  return {span.from, span.to, std::max<int64_t>(span.seconds() - suspended, 0), suspended};
}

CpuTime cpu_time(const Int& microseconds) {
  return {microseconds.value_or(0) / k_million, microseconds.value_or(0) % k_million};
}

template <typename Record>
CpuTimes cpu_times(const Record& record) {
  CpuTimes times{cpu_time(record.user_cpu_us), cpu_time(record.system_cpu_us), cpu_time(record.total_cpu_us)};
  if (record.user_cpu_us && record.system_cpu_us && (record.origin > model::origin::k_text || !record.total_cpu_us)) {
    times.total = times.user;
    times.total.add(times.system);
  }
  return times;
}

} // namespace

Text Entry::user() const {
  if (job->user.value_or("").empty() && job->uid) {
    return source->directory.user_name(*job->uid);
  }
  return job->user;
}

Text Entry::group() const {
  if (job->group.value_or("").empty() && job->gid) {
    return source->directory.group_name(*job->gid);
  }
  return job->group;
}

Int Entry::planned_seconds(const Session& session) const {
  if (!job->eligible || !timing.start) {
    return std::nullopt;
  }
  if (*job->eligible == 0 || *job->eligible == k_infinite) {
    return 0;
  }
  return (*timing.start != 0 ? *timing.start : session.present) - *job->eligible;
}

void enter_job(const Session& session, Source& source, const model::Job& job, Entry& entry) {
  entry.source = &source;
  entry.job = &job;
  entry.timing = whole_timing(session, job);
  if (session.request.truncates && job.start && job.end) {
    entry.timing = truncated_timing(session, job, entry.timing);
  }
  // The steps of an imported file may be missing, so its own sum for the job comes first.
  entry.sums_steps = session.request.allocations_only || !(job.total_cpu_us || job.user_cpu_us || job.system_cpu_us) ||
                     job.origin == model::origin::k_database;
  entry.cpu = entry.sums_steps ? CpuTimes() : cpu_times(job);
  entry.steps.clear();
}

void enter_step(const Session& session, const model::Step& step, Entry& entry) {
  const model::Job& job = *entry.job;
  StepEntry& added = entry.steps.emplace_back(&step, step.state.value_or(""));
  Timing& timing = added.timing;
  timing = {step.start, step.end, step.elapsed, suspended_by_now(session, job, step)};
  if (step.end == 0 && job.end > 0) {
    timing.end = entry.timing.end;
    added.state = job.state.value_or("");
  }
  if (timing.start && timing.end) {
    if (session.request.truncates) {
      timing.start = std::max(*timing.start, session.from);
      timing.end = *timing.end == 0 ? truncated_end(session) : std::min(*timing.end, truncated_end(session));
    }
    if (session.request.truncates || step.origin == model::origin::k_database || !step.elapsed || step.end == 0) {
      const Instant end = *timing.end != 0 ? *timing.end : session.present;
      timing.elapsed = std::max<int64_t>(end - *timing.start - timing.suspended.value_or(0), 0);
    }
  }
  added.cpu = cpu_times(step);
  if (entry.sums_steps && added.state != "RUNNING" && added.state != "SUSPENDED" && added.state != "PENDING") {
    entry.cpu.user.add(added.cpu.user);
    entry.cpu.system.add(added.cpu.system);
    entry.cpu.total.add(added.cpu.total);
  }
}

std::vector<int64_t> tasks_of(std::string_view list) {
  std::vector<int64_t> tasks;
  while (!list.empty()) {
    const auto [range, stride] = split_once(take_until(list, ','), ':');
    const auto [first, last] = split_once(range, '-');
    const Int from = parse_int(first);
    if (!from) {
      continue; // The dots of a list that sacct cut short.
    }
    const int64_t to = std::min(parse_int(last).value_or(*from), k_highest_task);
    const int64_t step = std::clamp<int64_t>(parse_int(stride).value_or(1), 1, k_highest_task);
    for (int64_t task = *from; task <= to; task += step) {
      tasks.push_back(task);
    }
  }
  return tasks;
}

namespace {

// Nothing for a letter that Slurm leaves as it is.
std::optional<std::string> pattern_value(char letter, size_t width, const Entry& entry) {
  const model::Job& job = *entry.job;
  const model::Step* first = entry.steps.empty() ? nullptr : entry.steps.front().step;
  const auto padded = [&](int64_t number) { return fmt::format("{:0{}}", number, width); };
  switch (letter) {
  case 'A':
    return padded(job.het_offset ? job.id.value_or(0) : job.base_id.value_or(0));
  case 'a':
    return padded(job.array_task.value_or(k_no_value));
  case 'b':
    return padded(job.array_task.value_or(k_no_value) % 10);
  case 'J':
  case 'j':
    return padded(job.id.value_or(0));
  case 'N': {
    const auto nodes = slurm::expand_hostlist(first != nullptr ? first->node_list.value_or("") : "");
    return nodes && !nodes->empty() ? nodes->front() : "(null)";
  }
  case 'n':
  case 't':
    return "0";
  case 's':
    return std::string(first != nullptr ? first->name.value_or("") : "(null)");
  case 'u':
    return std::string(entry.user().value_or(""));
  case 'x':
    return std::string(job.name.value_or(""));
  case '%':
    return "%";
  default:
    return std::nullopt;
  }
}

} // namespace

std::string expand_pattern(std::string_view pattern, const Session& session, const Entry& entry) {
  constexpr uint64_t k_widest_number = 10;
  std::string path;
  if (!pattern.empty() && !pattern.starts_with('/')) {
    // Up to 24.11 the slash is missing.
    path.append(entry.job->work_dir.value_or("")).append(session.release < Release{25, 5} ? "" : "/");
  }
  if (pattern.contains('\\')) {
    while (!pattern.empty()) {
      path += take_until(pattern, '\\');
    }
  }
  while (!pattern.empty()) {
    path += take_until(pattern, '%');
    const size_t digits = pattern.find_first_not_of("0123456789");
    if (digits == std::string_view::npos) {
      break;
    }
    const size_t width = std::min(parse_unsigned(pattern.substr(0, digits)).value_or(1), k_widest_number);
    path += pattern_value(pattern[digits], width, entry).value_or("%" + std::string(pattern.substr(0, digits + 1)));
    pattern.remove_prefix(digits + 1);
  }
  return path;
}

} // namespace tresor::compat::sacct
