// What reports say about the suspect records that they touch.
#pragma once

#include "model/suspect.hpp"
#include "usage/query/selection.hpp"

#include <map>

namespace tresor::usage {

// Jobs whose cause spoils one of these parts.
store::Condition is_suspect(const std::vector<model::SuspectPart>& parts);

// Numbers of jobs, by cause.
using SuspectCounts = std::map<std::string, int64_t, std::less<>>;

// Adds the suspect jobs among those that the filter selects. It opens no file that has none.
void count_suspects(const store::Snapshot& snapshot, const store::Cluster& cluster, store::JobFilter filter,
                    SuspectCounts& counts);

// One sentence on the causes that spoil one of the parts, or nothing if there are none. The default suits any figure
// that is made from usage.
std::optional<std::string> suspect_note(const SuspectCounts& counts,
                                        const std::vector<model::SuspectPart>& parts = {model::SuspectPart::run_time,
                                                                                        model::SuspectPart::allocation,
                                                                                        model::SuspectPart::dates});

// Counts the suspect jobs of the scopes and adds the note. add_selection_notes() calls it.
void add_suspect_note(const Site& site, std::span<const Scope> scopes, TableSink& table);

// Adds the note on suspect measurements, for reports that show measurements.
void add_suspect_measurement_note(const Site& site, std::span<const Scope> scopes, TableSink& table);

} // namespace tresor::usage
