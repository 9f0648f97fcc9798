#pragma once

#include <cstdint>

namespace tresor {

// A bit of Job::recovered: the GPU types in other_tres were inferred.
constexpr int64_t k_gpu_types_recovered = 4;

} // namespace tresor
