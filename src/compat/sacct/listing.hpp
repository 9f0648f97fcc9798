#pragma once

#include "compat/sacct/entry.hpp"

#include <functional>

namespace tresor::compat::sacct {

using OnEntry = std::function<void(const Entry& entry)>;

// Streams the selected jobs in sacct's order, with at least the columns of `wanted`, whose filter is not used.
void list_jobs(Session& session, std::span<Source> sources, JobQuery wanted, const OnEntry& on_entry);

} // namespace tresor::compat::sacct
