#include "sources/sacct_json/old_start.hpp"

#include "base/text.hpp"
#include "slurm/job_id.hpp"

#include <algorithm>

namespace tresor::sources::sacct_json {
namespace {

bool prints_true_start(std::string_view release) {
  const std::vector<int64_t> first_right{22, 5, 8};
  std::vector<int64_t> numbers;
  for (const std::string_view part : split(release, '.')) {
    numbers.push_back(parse_int(part).value_or(0));
  }
  return numbers >= first_right;
}

// Nothing if the record does not show it.
Int derived_start(const model::Job& job, std::span<const model::Step> steps) {
  if (job.state == "PENDING" || (job.node_list == "" && job.elapsed.value_or(0) == 0)) {
    return 0;
  }
  if (job.end > 0 && job.elapsed) {
    return *job.end - *job.elapsed - job.suspended.value_or(0);
  }
  // These two steps start with their job.
  const auto first = std::ranges::find_if(steps, [](const model::Step& step) {
    return (step.id == slurm::k_batch_step || step.id == slurm::k_extern_step) && step.start > 0;
  });
  return first != steps.end() ? first->start : std::nullopt;
}

} // namespace

bool correct_old_start(model::Job& job, std::span<const model::Step> steps, std::string_view release) {
  if (!job.start || job.start != job.eligible || prints_true_start(release)) {
    return false;
  }
  const Int start = derived_start(job, steps);
  if (start == job.start || (release.empty() && (!start || (start != 0 && start < job.start)))) {
    return false;
  }
  job.start = start;
  return true;
}

} // namespace tresor::sources::sacct_json
