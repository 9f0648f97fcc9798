#include "model/wait.hpp"

#include "model/suspect.hpp"

namespace tresor::model {

Int end_of_wait(const Job& job) {
  if (job.started != 0) {
    return job.start > 0 ? job.start : Int();
  }
  if (is_finished(job.state, job.end)) {
    return job.end > 0 ? job.end : Int();
  }
  return job.as_of > 0 ? job.as_of : Int();
}

const std::vector<std::string>& causes_of_unknown_waits() {
  static const std::vector causes{std::string(suspect::k_future), std::string(suspect::k_start_before_submit),
                                  std::string(suspect::k_wrong_start), std::string(suspect::k_wrong_submit)};
  return causes;
}

JobColumns wait_columns() {
  return {&Job::submit, &Job::started, &Job::start, &Job::state, &Job::end, &Job::as_of, &Job::suspect};
}

} // namespace tresor::model
