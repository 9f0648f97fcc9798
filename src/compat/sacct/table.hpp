#pragma once

#include "compat/sacct/session.hpp"

namespace tresor::compat::sacct {

// Prints the selected jobs and steps, a line each, with the fields of --format.
void print_table(Session& session, std::span<Source> sources);

} // namespace tresor::compat::sacct
