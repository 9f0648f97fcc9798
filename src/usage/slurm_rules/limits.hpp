// The settings that decide what Slurm counts against GrpTRESMins.
#pragma once

#include "model/accounting.hpp"
#include "model/hardware.hpp"

namespace tresor::usage {

// Whether AccountingStorageEnforce has or implies the flag, which is "limits" or "safe".
bool enforces(const model::KeyValues& configuration, std::string_view flag);

// The QOS's UsageFactor, or 1 if it is not set.
double usage_factor_of(const model::Qos& qos);

} // namespace tresor::usage
