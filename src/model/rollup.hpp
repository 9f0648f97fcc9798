#pragma once

#include "model/job.hpp"

namespace tresor::model {

// A row of Slurm's own totals. They are kept for comparison, and no report is computed from them.
struct Rollup {
  Text subject; // cluster, association, wckey or qos.
  Text period;  // hour, day or month.
  Int start;
  Int id;     // The association or wckey.
  Int qos_id; // For the subject qos.
  Text tres;
  Int allocated_seconds;

  // For the subject cluster.
  Int count;
  Int down_seconds;
  Int planned_down_seconds;
  Int idle_seconds;
  Int planned_seconds;
  Int overcommitted_seconds;
};

} // namespace tresor::model
