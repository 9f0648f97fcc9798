#pragma once

#include "model/fact.hpp"

namespace tresor {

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

} // namespace tresor
