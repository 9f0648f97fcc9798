// What slurmctld counts against GrpTRESMins, as `scontrol show assoc_mgr` shows it.
#pragma once

#include "model/fact.hpp"

namespace tresor::model {

// The counters of one association or QOS at one moment. An account's include its users and sub-accounts. The lists
// have the form of slurm/tres.hpp, in count × minutes (MiB × minutes for memory), rounded down.
struct Counter {
  static constexpr std::string_view k_table = "counters";
  static constexpr std::string_view k_association = "association";
  static constexpr std::string_view k_qos = "qos";
  Name subject;         // One of the two above.
  Name name;            // The account or the QOS.
  Name user;            // "" for a QOS, and for an account's own association.
  Name partition;       // "" for all.
  Name parent_account;  // On an account's own association; otherwise "", as for root.
  Name limit_minutes;   // GrpTRESMins: only the TRES that have a limit.
  Name used_minutes;    // Every tracked TRES, after decay and UsageFactor.
  Name running_minutes; // What running jobs have yet to use, up to their time limits.
  Name usage_raw;       // Billing × seconds, as a decimal number.
  Int seen_at;

  void describe(FactFields& fields) {
    fields.key("subject", subject).key("name", name).key("user", user).key("partition", partition);
    fields.add("parent_account", parent_account).add("limit_minutes", limit_minutes).add("used_minutes", used_minutes);
    fields.add("running_minutes", running_minutes).add("usage_raw", usage_raw).add("seen_at", seen_at);
  }
};

} // namespace tresor::model
