#pragma once

#include "compat/sacct/session.hpp"

#include <functional>

namespace tresor::compat::sacct {

struct Listed {
  Source* source;
  const model::Job* job;
  std::span<const model::Step> steps; // Those that are selected.
  bool shows_job;                     // False if -j names only steps of it.
};

using OnListed = std::function<void(const Listed& listed)>;

// Streams the selected jobs in sacct's order, with at least the columns of `wanted`, whose filter is not used.
void list_jobs(Session& session, std::span<Source> sources, store::JobQuery wanted, const OnListed& on_listed);

} // namespace tresor::compat::sacct
