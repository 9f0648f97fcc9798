// sacct --json and slurmrestd's replies from slurmdb/jobs, from dbv0.0.37 to v0.0.45. Several replies may follow each
// other, and so may the bare jobs or lists of jobs that jq makes of them.
#pragma once

#include "sources/formats.hpp"

namespace tresor::sources {

bool is_sacct_json(std::string_view head, const ReadOptions& options);
void read_sacct_json(Input& input, const ReadOptions& options, RecordSink& sink);

} // namespace tresor::sources
