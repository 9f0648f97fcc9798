#pragma once

#include "derive/job_evidence.hpp"

namespace tresor::derive {

// What Slurm asks for on behalf of a job that names no memory; empty without a default. Either place may be null.
slurm::Request default_memory_request(const Configuration* partition, const Configuration* cluster, bool has_gpus);

// Decides how much memory a job that started had, and how that is known. Its GPUs have been derived.
void derive_memory(model::Job& job, JobEvidence& evidence);

} // namespace tresor::derive
