// What reports and the bank need to know and say about time for which the store lacks jobs.
#pragma once

#include "store/coverage.hpp"

namespace tresor::usage {

// The parts of the window for which the store may lack jobs of the cluster, in order. That includes all time after the
// last source was taken, so clip the window to what matters. A gap from k_min_time lies before a history that was cut.
std::vector<Window> uncovered_spans(const store::Snapshot& snapshot, const store::Cluster& cluster, Window window);

// The same for a report, which stops where the data does.
std::vector<Window> gaps_in_report(const model::Coverage& coverage, const store::Cluster& cluster, Window window);

// What a report on the window must say, if it reaches into a gap.
std::optional<std::string> coverage_note(const store::Snapshot& snapshot, const store::Cluster& cluster, Window window);

// "from 2025-02-01 to 2025-03-01", "before 2025-04-01" or "after 2025-03-09T09:00:00".
std::string describe_span(Window span, const Zone& zone);

// The command that reads the missing jobs from Slurm.
std::string command_to_fill(const store::Cluster& cluster, Window gap);

// Two sentences: which jobs are missing, and what to import. There must be a gap.
std::string what_to_import(const store::Cluster& cluster, std::span<const Window> gaps);

} // namespace tresor::usage
