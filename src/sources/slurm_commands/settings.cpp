#include "sources/slurm_commands/settings.hpp"

#include "base/text.hpp"
#include "slurm/values.hpp"
#include "sources/slurm_commands/run.hpp"

#include <pwd.h>
#include <unistd.h>

namespace tresor::sources::slurm_commands {
namespace {

// "12 months", "30 days*" or "NONE". A month is taken at its shortest, so that no purged time passes for kept.
std::optional<int64_t> retention_seconds(std::string_view printed) {
  const auto [number, unit] = split_once(printed, ' ');
  return parse_int(number).transform([&](int64_t count) {
    if (unit.starts_with("hour")) {
      return count * k_hour;
    }
    return unit.starts_with("day") ? count * k_day : count * 365 * k_day / 12 - 3 * k_day;
  });
}

// Only operators may list workload keys. Asking also sees through a wrapper that runs sacctmgr as another user.
bool is_operator(const std::string& sacctmgr, std::string_view slurm_user) {
  try {
    capture_output({sacctmgr, "-nP", "show", "wckey", "IDs=1", "format=ID"});
  } catch (const AccessDenied&) {
    return false;
  }
  const passwd* self = ::getpwuid(::geteuid());
  if (self == nullptr || self->pw_uid == 0 || self->pw_name == slurm_user) {
    return true;
  }
  return trim(capture_output(
             {sacctmgr, "-nP", "show", "user", std::string("Names=") + self->pw_name, "format=Admin"})) != "None";
}

} // namespace

// slurm.conf's settings are printed first, so where a key comes twice, slurmdbd's is the last.
DbdSettings read_dbd_settings(const std::string& sacctmgr, Instant clock) {
  DbdSettings settings;
  std::string_view slurm_user;
  const std::string config = capture_output({sacctmgr, "show", "configuration"});
  for (const std::string_view line : split(config, '\n')) {
    const std::string_view key = trim(split_once(line, '=').first);
    const std::string_view value = trim(split_once(line, '=').second);
    if (key == "MaxQueryTimeRange") {
      settings.longest_window = slurm::parse_duration(value).value_or(k_max_time);
    } else if (key == "PurgeJobAfter") {
      const std::optional<int64_t> kept = retention_seconds(value);
      settings.purged_before = kept ? clock - *kept : k_min_time;
    } else if (key == "PrivateData") {
      const std::vector<std::string_view> kinds = split(value, ',');
      settings.private_data.assign(kinds.begin(), kinds.end());
    } else if (key == "SlurmUser") {
      slurm_user = split_once(value, '(').first;
    }
  }
  settings.is_operator = is_operator(sacctmgr, slurm_user);
  if (settings.is_operator || settings.longest_window <= 0) {
    settings.longest_window = k_max_time;
  }
  return settings;
}

} // namespace tresor::sources::slurm_commands
