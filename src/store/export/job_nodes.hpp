// The table with a row for each node of each job, in tresor sql and tresor export.
#pragma once

#include <string_view>

#include "store/db/duckdb.hpp"

namespace tresor::store {

// For the list of a SELECT from jobs. It gives a row for each name in the job's host list.
constexpr std::string_view k_job_node_columns =
    "record, job_id, unnest(string_split(tresor_hosts(node_list), ',')) AS node, run_start, run_end";

// Defines the function that those columns call. Once is enough for each database.
void define_hosts_function(duckdb_connection connection);

} // namespace tresor::store
