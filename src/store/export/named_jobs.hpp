// The names of users and groups that slurmdbd knows only by number.
#pragma once

#include "model/accounting.hpp"

#include <duckdb.h>

namespace tresor::store {

// Returns the list of a SELECT from jobs, with `user` and `group` as --by shows them, so that attributes can be joined
// by name. Defines the functions that it calls in the connection's database.
std::string define_named_job_columns(duckdb_connection connection, const model::Facts& facts);

} // namespace tresor::store
