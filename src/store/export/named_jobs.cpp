#include "store/export/named_jobs.hpp"

#include "store/db/engine.hpp"
#include "store/db/stored_text.hpp"

#include <atomic>
#include <unordered_map>

#include <fmt/format.h>

namespace tresor::store {
namespace {

using NamesById = std::unordered_map<int64_t, std::string>;

void look_up_names(duckdb_function_info info, duckdb_data_chunk input, duckdb_vector output) {
  const auto& names = *static_cast<const NamesById*>(duckdb_scalar_function_get_extra_info(info));
  const ColumnData ids(duckdb_data_chunk_get_vector(input, 0));
  duckdb_vector_ensure_validity_writable(output);
  for (idx_t row = 0; row < duckdb_data_chunk_get_size(input); ++row) {
    const auto found = ids.is_set(row) ? names.find(ids.numbers()[row]) : names.end();
    if (found == names.end()) {
      duckdb_validity_set_row_invalid(duckdb_vector_get_validity(output), row);
    } else {
      duckdb_vector_assign_string_element_len(output, row, found->second.data(), found->second.size());
    }
  }
}

// Returns the name of a new function from an id to its name, or to NULL.
template <typename Fact>
std::string define_name_lookup(duckdb_connection connection, const model::Facts& facts, Int Fact::* id,
                               Name Fact::* name) {
  auto names = std::make_unique<NamesById>();
  for (const Fact& fact : facts.all<Fact>()) {
    if (fact.*id) {
      names->emplace(*(fact.*id), escape_stray_bytes(*(fact.*name)));
    }
  }
  static std::atomic<int64_t> count = 0;
  std::string function_name = fmt::format("tresor_{}_{}", Fact::k_table, ++count);
  const LogicalType number(DUCKDB_TYPE_BIGINT);
  const LogicalType text(DUCKDB_TYPE_VARCHAR);
  duckdb_scalar_function function = duckdb_create_scalar_function();
  duckdb_scalar_function_set_name(function, function_name.c_str());
  duckdb_scalar_function_add_parameter(function, number);
  duckdb_scalar_function_set_return_type(function, text);
  duckdb_scalar_function_set_special_handling(function);
  duckdb_scalar_function_set_extra_info(function, names.release(),
                                        [](void* owned) { delete static_cast<NamesById*>(owned); });
  duckdb_scalar_function_set_function(function, look_up_names);
  duckdb_register_scalar_function(connection, function);
  duckdb_destroy_scalar_function(&function);
  return function_name;
}

} // namespace

std::string define_named_job_columns(duckdb_connection connection, const model::Facts& facts) {
  return fmt::format(
      R"(* REPLACE (coalesce("user", {}(uid)) AS "user", coalesce("group", {}(gid), gid::VARCHAR) AS "group"))",
      define_name_lookup(connection, facts, &model::Person::uid, &model::Person::login),
      define_name_lookup(connection, facts, &model::UnixGroup::gid, &model::UnixGroup::name));
}

} // namespace tresor::store
