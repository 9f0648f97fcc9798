#pragma once

#include "model/step_list.hpp"

namespace tresor::derive {

// Sets the configuring_ fields of a job that has started, from its timeline. Without evidence they stay unknown.
void derive_configuring(model::Job& job, model::StepRange steps);

} // namespace tresor::derive
