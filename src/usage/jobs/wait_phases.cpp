#include "usage/jobs/wait_phases.hpp"

#include "model/wait.hpp"

#include <algorithm>

namespace tresor::usage {
WaitPhases wait_phases_of(const model::Job& job) {
  const Int end = model::end_of_wait(job);
  const bool is_suspect = job.suspect && std::ranges::contains(model::causes_of_unknown_waits(), *job.suspect);
  if (is_suspect || !end || !job.eligible || job.submit <= 0 || end < job.submit) {
    return {};
  }
  const int64_t boot = job.configuring_charged == 0 ? std::max<int64_t>(job.configuring_seconds.value_or(0), 0) : 0;
  const int64_t wait = std::max<int64_t>(*end - *job.submit - boot, 0);
  if (*job.eligible == 0) {
    return job.started == 0 ? WaitPhases{.held_seconds = wait, .queued_seconds = 0} : WaitPhases();
  }
  const int64_t held = std::clamp<int64_t>(*job.eligible - *job.submit, 0, wait);
  return {.held_seconds = held, .queued_seconds = wait - held};
}

model::JobColumns started_wait_phase_columns() {
  return {&model::Job::submit,
          &model::Job::started,
          &model::Job::start,
          &model::Job::eligible,
          &model::Job::suspect,
          &model::Job::configuring_seconds,
          &model::Job::configuring_charged};
}

model::JobColumns wait_phase_columns() {
  model::JobColumns columns = model::wait_columns();
  columns.append_range(started_wait_phase_columns());
  return columns;
}

} // namespace tresor::usage
