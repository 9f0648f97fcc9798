#pragma once

#include "model/job.hpp"

namespace tresor {

// Decides how much memory a job that started had, and how that is known.
void derive_memory(Job& job);

} // namespace tresor
