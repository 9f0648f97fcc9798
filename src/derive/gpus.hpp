#pragma once

#include "base/arena.hpp"
#include "derive/gpu_tracking.hpp"
#include "derive/job_evidence.hpp"

namespace tresor::derive {

// Decides how many GPUs a job that started had and how that is known, or else between which bounds the number lies.
// Adds their types to other_tres where Slurm left them out and they are certain.
void derive_gpus(model::Job& job, JobEvidence& evidence, const GpuTracking& tracking, Arena& arena);

} // namespace tresor::derive
