#pragma once

#include "sources/slurmdbd/accounting.hpp"

namespace tresor::sources::slurmdbd {

// Joins each job with its steps, suspensions and script options, and gives it to the sink. Returns how many steps had
// no job.
int64_t read_jobs(const JobTables& tables, const std::string& cluster, Names& names, const Path& scratch_directory,
                  RecordSink& sink);

} // namespace tresor::sources::slurmdbd
