#include "derive/configuring.hpp"

#include "base/optional.hpp"
#include "base/text.hpp"
#include "base/time.hpp"
#include "model/timeline.hpp"

#include <algorithm>
#include <array>

namespace tresor::derive {
namespace {

// The log's clock and the job's start are read a moment apart.
constexpr int64_t k_slack_seconds = 1;

// The latest time of each event.
struct Timeline {
  Int allocated;
  Int configuring;
  Int prolog_done;
  Int ready;
  Int restarted;
  Int ran;
};

struct EventMember {
  std::string_view name;
  Int Timeline::* member;
};

constexpr auto k_timeline_events = std::to_array<EventMember>({{model::timeline::k_allocated, &Timeline::allocated},
                                                               {model::timeline::k_configuring, &Timeline::configuring},
                                                               {model::timeline::k_prolog_done, &Timeline::prolog_done},
                                                               {model::timeline::k_ready, &Timeline::ready},
                                                               {model::timeline::k_restarted, &Timeline::restarted},
                                                               {model::timeline::k_ran, &Timeline::ran}});

Timeline read_timeline(std::string_view text) {
  Timeline events;
  while (!text.empty()) {
    const auto [time, name] = split_once(take_until(text, ','), ':');
    if (const auto* event = std::ranges::find(k_timeline_events, name, &EventMember::name);
        event != k_timeline_events.end()) {
      events.*event->member = std::max(events.*event->member, parse_int(time));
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

void set_configuring(model::Job& job, int64_t seconds, bool is_charged, Text cause, std::string_view source) {
  job.configuring_seconds = std::max<int64_t>(seconds, 0);
  job.configuring_charged = is_charged ? 1 : 0;
  job.configuring_cause = cause;
  job.configuring_source = source;
}

// For a job whose end of CONFIGURING is in the log. If Slurm moved its start after a boot, that time was not charged.
// Otherwise it was configuring from its start.
void set_from_logged_end(model::Job& job, const Timeline& events, Instant end, Instant start) {
  const bool was_moved = events.restarted || (events.allocated && start > *events.allocated + k_slack_seconds);
  if (was_moved) {
    if (events.allocated) {
      set_configuring(job, end - *events.allocated, false, "boot", "log");
    }
  } else if (events.allocated || end > start || events.prolog_done) {
    set_configuring(job, end - start, true, events.ready ? "boot" : "prolog", "log");
  }
}

} // namespace

void derive_configuring(model::Job& job, model::StepRange steps) {
  if (!job.timeline || !known_time(job.start)) {
    return;
  }
  const Timeline events = read_timeline(*job.timeline);
  const Instant start = *job.start;
  if (const Int end = std::max({events.prolog_done, events.ready, events.restarted})) {
    set_from_logged_end(job, events, *end, start);
    return;
  }
  if (!events.allocated) {
    return;
  }
  const bool has_run =
      events.ran || job.state == "COMPLETED" || job.total_cpu_us > 0 ||
      std::ranges::any_of(steps, [](const model::Step& step) { return step.id >= 0 || step.total_cpu_us > 0; });
  const bool was_moved = start > *events.allocated + k_slack_seconds;
  if (events.configuring && was_moved) {
    set_configuring(job, start - *events.allocated, false, "boot", "snapshot");
  } else if (events.configuring) {
    set_configuring(job, *events.configuring - start, true, std::nullopt, "snapshot-at-least");
    if (!model::is_finished(job.state, job.end)) {
      job.configuring_charged.reset(); // Its start may yet be moved.
    }
  } else if (has_run && !was_moved) {
    set_configuring(job, 0, false, std::nullopt, "log");
  }
}

} // namespace tresor::derive
