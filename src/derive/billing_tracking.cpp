#include "derive/billing_tracking.hpp"

#include "base/text.hpp"
#include "model/accounting.hpp"

namespace tresor::derive {
namespace {

// 2017-11-29, when Slurm 17.11 came out and added billing to the TRES.
constexpr Instant k_billing_released = 1'511'913'600;

bool is_release_without_billing(std::string_view release) {
  const Int major = parse_int(take_until(release, '.'));
  const Int minor = parse_int(take_until(release, '.'));
  return major && minor && std::pair(*major, *minor) < std::pair<int64_t, int64_t>(17, 11);
}

} // namespace

Instant billing_recorded_since(const model::Facts& facts) {
  if (is_release_without_billing(model::find_property(facts, model::property::k_slurm_release).value_or(""))) {
    return k_max_time;
  }
  // A database that was upgraded to 17.11 got its row for billing later than the one for CPUs. In a newer database
  // both rows have the same date, which says nothing about jobs that were loaded into it from an archive.
  Int cpu_created;
  Int billing_created;
  for (const model::TresType& type : facts.all<model::TresType>()) {
    if (type.name == "cpu") {
      cpu_created = type.created;
    } else if (type.name == "billing") {
      billing_created = type.created;
    }
  }
  const bool was_upgraded = cpu_created && billing_created > *cpu_created + k_day;
  return was_upgraded ? std::max(*billing_created, k_billing_released) : k_billing_released;
}

} // namespace tresor::derive
