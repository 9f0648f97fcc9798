#pragma once

#include "compat/sacct/session.hpp"

namespace tresor::compat::sacct {

// Prints the selected jobs as --json does. The arguments are repeated in the document.
void print_json(Session& session, std::span<Source> sources, std::span<const std::string> arguments);

} // namespace tresor::compat::sacct
