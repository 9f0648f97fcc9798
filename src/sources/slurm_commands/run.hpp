#pragma once

#include "base/error.hpp"
#include "base/input.hpp"

#include <vector>

namespace tresor::sources::slurm_commands {

// The query spans more than slurmdbd's MaxQueryTimeRange, or its answer is more than slurmdbd will send.
class QueryTooLarge : public Error {
public:
  using Error::Error;
};

// slurmdbd gives the answer only to its operators.
class AccessDenied : public Error {
public:
  using Error::Error;
};

// The path of one of Slurm's own commands, never that of tresor's drop-in. Throws an Error if the PATH has none.
std::string require_command(const std::string& name);

// Runs one of Slurm's commands and streams its output, in which times are epoch seconds. Throws an Error with what the
// command said unless it ran to its end without complaint.
void read_output(const std::vector<std::string>& words, const std::function<void(Input& output)>& read);

// For a short output.
std::string capture_output(const std::vector<std::string>& words);

// Before Slurm was written. Its commands refuse times near the epoch.
constexpr int64_t k_beginning = 1'000'000'000;

// In epoch seconds, so that neither their time zone nor a clock change matters.
std::string time_argument(int64_t moment);

} // namespace tresor::sources::slurm_commands
