#pragma once

#include "model/fields.hpp"

namespace tresor::model {

// When a job started, else when it ended, else when it was last seen waiting. Reads wait_columns().
Int end_of_wait(const Job& job);
JobColumns wait_columns();

// The values of Job::suspect with which Submit or Start is not believed.
const std::vector<std::string>& causes_of_unknown_waits();

} // namespace tresor::model
