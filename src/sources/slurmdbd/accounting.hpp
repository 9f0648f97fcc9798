#pragma once

#include "model/accounting.hpp"
#include "sources/slurmdbd/database.hpp"
#include "sources/slurmdbd/tres_names.hpp"

#include <unordered_map>

namespace tresor::sources::slurmdbd {

// What the ids in a job's row stand for.
struct Names {
  TresNames tres;
  std::unordered_map<int64_t, std::string> qos;
  std::unordered_map<int64_t, model::Association> associations;
  std::unordered_map<int64_t, std::vector<model::Reservation>> reservations; // An id has a row for each change.
};

// Gives the sink the cluster's facts.
Names read_accounting(Database& database, const std::string& cluster, RecordSink& sink);

} // namespace tresor::sources::slurmdbd
