// Which segments, and which of their columns, a question needs.
#pragma once

#include "store/catalogue/catalogue.hpp"
#include "store/query.hpp"

namespace tresor::store {

// The segments that may hold a job that passes the filter, by their first submit time. Stubs are never among them.
std::vector<Segment> segments_for(const Catalogue& catalogue, int64_t cluster, const JobFilter& filter);

bool has_column(const Segment& segment, model::JobColumn column);
bool has_column(const Segment& segment, model::StepColumn column);

template <typename Record>
void remove_duplicates(std::vector<model::ColumnOf<Record>>& columns) {
  std::ranges::sort(columns);
  columns.erase(std::unique(columns.begin(), columns.end()), columns.end());
}

} // namespace tresor::store
