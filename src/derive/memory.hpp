#pragma once

#include "derive/job_evidence.hpp"

namespace tresor {

// Decides how much memory a job that started had, and how that is known. Its GPUs have been derived.
void derive_memory(Job& job, JobEvidence& evidence);

} // namespace tresor
