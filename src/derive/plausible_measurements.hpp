#pragma once

#include "model/step_list.hpp"

namespace tresor::derive {

// Empties the derived measurements that cannot be true, and marks the job as suspect.
void drop_implausible_measurements(model::Job& job, model::StepRange steps);

} // namespace tresor::derive
