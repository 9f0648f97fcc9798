#pragma once

#include "sources/sink.hpp"

namespace tresor::sources {

// One record of scontrol show job, of Slurm 16.05 to 26.05. Throws Error if it is malformed.
// `is_closed` says that the input showed where it ends.
void read_scontrol_job(std::string_view record, bool is_closed, std::string_view cluster, RecordSink& sink);

} // namespace tresor::sources
