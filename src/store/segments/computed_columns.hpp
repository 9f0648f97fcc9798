// The columns that no file holds, and that a query computes from stored ones.
#pragma once

#include "model/fields.hpp"
#include "store/segments/segment.hpp"

namespace tresor::store {

bool is_computed(model::JobColumn column);

// The job must have the sources' fields.
const model::JobColumns& sources_of_computed_columns();
Int computed_value(const model::Job& job, model::JobColumn column);

// The same in SQL, over the segment's file.
std::string computed_column_sql(const Segment& segment, model::JobColumn column);

} // namespace tresor::store
