// Job and step ids as sacct prints them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace tresor::slurm {

// Steps without a number, as slurmdbd numbers them since 20.11.
constexpr int64_t k_extern_step = -4;
constexpr int64_t k_batch_step = -5;
constexpr int64_t k_interactive_step = -6;

// Steps whose id sacct cut away count down from here, in their order under the job.
constexpr int64_t k_first_nameless_step = -100;

struct StepId {
  int64_t number = 0;
  std::optional<int64_t> het_component;
};

struct JobId {
  int64_t base = 0; // The leading number.
  std::optional<int64_t> task;
  std::string_view pending_tasks; // "4-40,50" of 4000_[4-40,50%2].
  std::optional<int64_t> most_running;
  std::optional<int64_t> het_offset;
  std::optional<StepId> step;
};

// Accepts 7, 7_3, 7_[1-9:2,12%4] and 7+1, each optionally followed by .0, .0+1, .batch, .extern or .interactive.
std::optional<JobId> parse_job_id(std::string_view text);

std::string format_job_id(const JobId& id);
std::string format_step_id(const StepId& id);

} // namespace tresor::slurm
