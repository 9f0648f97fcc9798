#pragma once

#include "base/time.hpp"

#include <string>
#include <vector>

namespace tresor::sources::slurm_commands {

// What slurmdbd keeps, and what it lets the calling user ask and see.
struct DbdSettings {
  int64_t longest_window = k_max_time; // MaxQueryTimeRange.
  Instant purged_before = k_min_time;  // From PurgeJobAfter. Earlier jobs may be gone.
  bool is_operator = true;
  std::vector<std::string> private_data; // jobs, users, accounts and so on.

  bool hides(std::string_view kind) const { return !is_operator && std::ranges::contains(private_data, kind); }
};

DbdSettings read_dbd_settings(const std::string& sacctmgr, Instant clock);

} // namespace tresor::sources::slurm_commands
