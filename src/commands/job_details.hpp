#pragma once

#include "base/table.hpp"

namespace tresor::commands {

// A table of jobs and their steps with every field, told as text for a person.
std::string format_job_details(const Table& jobs);

} // namespace tresor::commands
