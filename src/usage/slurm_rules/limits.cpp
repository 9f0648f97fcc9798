#include "usage/slurm_rules/limits.hpp"

#include "base/text.hpp"

#include <cstdlib>

namespace tresor::usage {

bool enforces(const model::KeyValues& configuration, std::string_view flag) {
  const std::string flags = lower(configuration.get("AccountingStorageEnforce").value_or(""));
  return std::ranges::any_of(split(flags, ','), [&](std::string_view word) {
    return word == flag || word == "safe" || word == "all" || (word == "2" && flag == "limits");
  });
}

double usage_factor_of(const model::Qos& qos) {
  // Slurm writes "not set" and "unlimited" as the two largest 32-bit numbers.
  const double factor = qos.usage_factor.value_or("").empty() ? 1 : std::strtod(qos.usage_factor->c_str(), nullptr);
  return factor >= 0 && factor < UINT32_MAX - 1 ? factor : 1;
}

} // namespace tresor::usage
