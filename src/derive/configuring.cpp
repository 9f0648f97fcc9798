#include "derive/configuring.hpp"

#include "base/text.hpp"
#include "base/time.hpp"
#include "model/timeline.hpp"

#include <algorithm>

namespace tresor {
namespace {

// The log's clock and the job's start are read a moment apart.
constexpr int64_t k_slack_seconds = 1;

// The last of each event.
struct Timeline {
  Int allocated;
  Int configuring;
  Int prolog_done;
  Int ready;
  Int restarted;
  Int ran;
};

Timeline read_timeline(std::string_view text) {
  Timeline events;
  while (!text.empty()) {
    const auto [time, name] = split_once(take_until(text, ','), ':');
    Int* last = name == timeline::k_allocated     ? &events.allocated
                : name == timeline::k_configuring ? &events.configuring
                : name == timeline::k_prolog_done ? &events.prolog_done
                : name == timeline::k_ready       ? &events.ready
                : name == timeline::k_restarted   ? &events.restarted
                : name == timeline::k_ran         ? &events.ran
                                                  : nullptr;
    if (last != nullptr) {
      *last = std::max(*last, parse_int(time));
    }
  }
  // What came before the last allocation belongs to an earlier run.
  for (Int* event : {&events.configuring, &events.prolog_done, &events.ready, &events.restarted, &events.ran}) {
    if (*event && **event + k_slack_seconds < events.allocated) {
      event->reset();
    }
  }
  return events;
}

void set(Job& job, int64_t seconds, bool is_charged, Text cause, std::string_view source) {
  job.configuring_seconds = std::max<int64_t>(seconds, 0);
  job.configuring_charged = is_charged ? 1 : 0;
  job.configuring_cause = cause;
  job.configuring_source = source;
}

// The log says when CONFIGURING ended. A job that kept its start time was given its nodes then.
void from_end_in_log(Job& job, const Timeline& events, Instant end, Instant start) {
  const bool was_moved = events.restarted || (events.allocated && start > *events.allocated + k_slack_seconds);
  if (was_moved) {
    if (events.allocated) {
      set(job, end - *events.allocated, false, "boot", "log");
    }
  } else if (events.allocated || end > start || events.prolog_done) {
    set(job, end - start, true, events.ready ? "boot" : "prolog", "log");
  }
}

} // namespace

void derive_configuring(Job& job, std::span<const Step> steps) {
  if (!job.timeline || job.start.value_or(0) == 0) {
    return;
  }
  const Timeline events = read_timeline(*job.timeline);
  const Instant start = *job.start;
  if (const Int end = std::max({events.prolog_done, events.ready, events.restarted})) {
    from_end_in_log(job, events, *end, start);
    return;
  }
  if (!events.allocated) {
    return;
  }
  const bool has_run =
      events.ran || job.state == "COMPLETED" || job.total_cpu_us > 0 ||
      std::ranges::any_of(steps, [](const Step& step) { return step.id >= 0 || step.total_cpu_us > 0; });
  const bool was_moved = start > *events.allocated + k_slack_seconds;
  if (events.configuring && was_moved) {
    set(job, start - *events.allocated, false, "boot", "snapshot");
  } else if (events.configuring) {
    set(job, *events.configuring - start, true, std::nullopt, "snapshot-at-least");
    if (!is_finished(job.state, job.end)) {
      job.configuring_charged.reset(); // Its start may yet be moved.
    }
  } else if (has_run && !was_moved) {
    set(job, 0, false, std::nullopt, "log");
  }
}

} // namespace tresor
