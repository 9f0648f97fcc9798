// The bank stops no job. It keeps Slurm's GrpTRESMins at what it has left, and Slurm does.
#pragma once

#include "bank/bank.hpp"
#include "model/accounting.hpp"
#include "model/counters.hpp"
#include "model/hardware.hpp"

namespace tresor::bank {

// What a cluster's slurmctld says of itself.
struct Controller {
  KeyValues configuration;
  std::vector<Counter> counters;
  std::vector<Qos> qos;
};

// Of the store's only cluster, if its configuration and counters have been imported.
std::optional<Controller> imported_controller(const Bank& bank);

struct LimitChange {
  std::vector<std::string> command;
  std::vector<JournalLine> lines; // To post once it has run.
};

struct PushPlan {
  std::vector<LimitChange> changes;  // One for each project whose limits are not right yet.
  std::vector<std::string> refusals; // Why projects are left alone, and the fix.
  std::vector<std::string> notes;
};

// Throws Error if the jobs were last seen too long ago for what remains to be known.
void require_fresh(const Bank& bank, Instant seen);

// Each limit becomes Slurm's counter plus what the bank has remaining. Slurm allows for running jobs itself.
PushPlan plan_push(const Bank& bank, const ProjectFilter& filter, const Controller& controller);

// Opens a project for each account and QOS that has a GrpTRESMins limit and no project. With `valid` from k_dawn, it
// is granted the room that Slurm's imported counter shows, or without one the whole limit from the first job on.
Posting adopt(const Bank& bank, const ProjectFilter& filter, Window valid);

// UsageFactor in millionths; that of 1 for a QOS that is unknown.
int64_t usage_factor(std::span<const Qos> all, std::string_view name);

// One of Slurm's minutes.
Amount minute_of(std::string_view resource);

} // namespace tresor::bank
