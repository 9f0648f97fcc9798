// What a job's request, nodes and billing say about GPUs that Slurm did not record.
#pragma once

#include "derive/job_evidence.hpp"

namespace tresor::derive {

struct GpuBounds {
  int64_t least = 0;
  Int most;
  std::string_view source; // Of the evidence that left only one number.
  slurm::GpuCounts types;  // As that evidence names them.
  bool is_doubted = false; // Something hints at GPUs without giving a number.

  static GpuBounds exactly(int64_t gpus, std::string_view source) { return {gpus, gpus, source}; }
  static GpuBounds exactly(const slurm::GpuCounts& gpus, std::string_view source) {
    return {slurm::total_of(gpus), slurm::total_of(gpus), source, gpus};
  }

  bool is_exact() const { return least == most; }
};

// Each piece of evidence narrows the bounds. Where two contradict each other, neither is believed.
GpuBounds bound_gpus(const model::Job& job, JobEvidence& evidence, bool is_tracked);

} // namespace tresor::derive
