#pragma once

#include "model/fact.hpp"

namespace tresor::model {

// What sreport printed for an account and all below it. Only reconcile reads it.
struct ReportedUsage {
  static constexpr std::string_view k_table = "reported_usage";
  Int start;
  Int end;
  Name account;
  Name tres;
  Int seconds;
  Int unit_seconds; // What the figure was rounded to.

  void describe(FactFields& fields) {
    fields.key("start", start).key("end", end).key("account", account).key("tres", tres);
    fields.add("seconds", seconds).add("unit_seconds", unit_seconds);
  }
};

// The same for one user of the account. Before Slurm 25.05 a user has a row for each association, and `usage` is
// their sum.
struct ReportedUserUsage {
  static constexpr std::string_view k_table = "reported_user_usage";
  Name user;
  ReportedUsage usage;
  Int largest_row_seconds;

  void describe(FactFields& fields) {
    usage.describe(fields.key("user", user));
    fields.add("largest_row_seconds", largest_row_seconds);
  }
};

} // namespace tresor::model
