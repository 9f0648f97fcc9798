// Each segment may have a summary in a file beside it. The file's name holds the summariser's fingerprint, so a summary
// that is missing, damaged or out of date is never used: it is computed from the jobs, and stored again by the next
// writer.
#pragma once

#include "model/summariser.hpp"
#include "store/catalogue/catalogue.hpp"

namespace tresor::store {

std::string summarise(const Catalogue& catalogue, const Segment& segment, const model::Summariser& summariser);
std::optional<std::string> stored_summary(const Catalogue& catalogue, const Segment& segment,
                                          const model::Summariser& summariser);

// Writes the summaries that are missing or out of date. Call it once the cluster's segments are final.
void refresh_summaries(Catalogue& catalogue, int64_t cluster, const model::Summariser& summariser);

} // namespace tresor::store
