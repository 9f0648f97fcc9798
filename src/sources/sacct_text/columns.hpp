// The columns of sacct from 16.05 to 26.05: what each holds, and which fields it gives.
#pragma once

#include "model/fields.hpp"
#include "sources/sacct_text/cells.hpp"

#include <string>
#include <string_view>

namespace tresor::sources::sacct_text {

// What a column means, where that takes more than copying it into its field.
enum class Role {
  field,
  job_id,
  raw_job_id,
  cluster,
  submit,
  eligible,
  start,
  end,
  wait,
  state,
  node_list,
  alloc_tres,
  cpu_seconds,
  rounded_energy,
  measurement,
};
constexpr size_t k_role_count = static_cast<size_t>(Role::measurement) + 1;

struct Column {
  std::string name;
  CellType type = CellType::text;
  size_t width = 0; // In fixed-width output.
  Role role = Role::field;
  bool is_known = false;

  // Usage depends on it, so a row is refused if its value is malformed or in doubt.
  bool is_essential = false;

  const model::Field<model::Job>* job_field = nullptr;
  const model::Field<model::Step>* step_field = nullptr;

  // A measurement such as MaxRSS is the entry `tres` of a step's list.
  Text model::Step::* list = nullptr;
  std::string_view tres;
};

// By name in any letter case. With `may_be_cut`, also by a prefix that only one name has. Any other name gives a
// column of free text that is not known.
Column column_named(std::string_view name, bool may_be_cut);

// As sacct's --format takes it: a name or prefix with an optional %WIDTH. Throws CallError for an unknown one.
Column column_in_format(std::string_view format);

} // namespace tresor::sources::sacct_text
