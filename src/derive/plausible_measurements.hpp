#pragma once

#include "model/step_list.hpp"

namespace tresor {

// Empties the derived measurements that cannot be true, and marks the job as suspect.
void drop_implausible_measurements(Job& job, StepRange steps);

} // namespace tresor
