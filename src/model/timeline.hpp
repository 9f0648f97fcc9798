// The events in Job::timeline. Their names are stored.
#pragma once

#include <string_view>

namespace tresor::model::timeline {

constexpr std::string_view k_allocated = "allocated";     // It was given its nodes, and CONFIGURING may begin.
constexpr std::string_view k_configuring = "configuring"; // A snapshot saw it in that state.
constexpr std::string_view k_prolog_done = "prolog-done"; // CONFIGURING ended with PrologSlurmctld.
constexpr std::string_view k_ready = "ready";             // CONFIGURING ended with its nodes being ready.
constexpr std::string_view k_restarted = "start-reset";   // Its start time was moved here after a boot.
constexpr std::string_view k_ran = "ran";                 // The log shows the end of its program.

// `sacctmgr show runawayjobs` lists it. The event's time is the job's Start, else its Submit, else 0.
constexpr std::string_view k_runaway = "runaway";

} // namespace tresor::model::timeline
