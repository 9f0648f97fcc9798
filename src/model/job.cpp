#include "model/job.hpp"

#include "slurm/job_id.hpp"
#include "slurm/state.hpp"

namespace tresor::model {

std::string job_label(const Job& job) {
  return slurm::format_job_id({.base = job.base_id.value_or(job.id.value_or(0)),
                               .task = job.array_task,
                               .pending_tasks = job.pending_tasks.value_or(""),
                               .most_running = job.most_running_tasks,
                               .het_offset = job.het_offset});
}

std::string step_label(const Job& job, const Step& step) {
  return job_label(job) + "." + slurm::format_step_id({step.id.value_or(-1), step.het_component});
}

bool is_finished(const Text& state, const Int& end) {
  const slurm::State* known = state ? slurm::find_state(*state) : nullptr;
  return known != nullptr ? known->is_final : end.value_or(0) != 0;
}

} // namespace tresor::model
