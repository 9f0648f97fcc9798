// Local times in the hour that a clock change repeats have two readings. The other times of a row decide.
#pragma once

#include "base/time.hpp"
#include "model/job.hpp"

#include <array>

namespace tresor::sources::sacct_text {

// A row's times in the order in which they happen. An unset one is 0.
enum Moment : size_t { k_submit, k_eligible, k_start, k_end, k_moment_count };
using Moments = std::array<Instant, k_moment_count>;
using MomentReadings = std::array<Zone::Readings, k_moment_count>;

struct Durations {
  Int elapsed;
  Int suspended;
  Int wait; // From eligible to start.
};

struct Resolution {
  Moments moments{};
  Moments others{}; // A second reading that fits as well, or 0.
  bool length_is_in_doubt = false;
};

// The readings that keep the order and the durations best. Of equally good ones, the shortest run and then the latest.
Resolution resolve(const MomentReadings& readings, const Durations& durations);

} // namespace tresor::sources::sacct_text
