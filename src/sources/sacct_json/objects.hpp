// The objects of sacct --json and of slurmrestd's slurmdb/jobs, from dbv0.0.37 to v0.0.45, as records.
#pragma once

#include "base/arena.hpp"
#include "model/job.hpp"

#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace tresor::sources::sacct_json {

// Each function takes the text of one JSON value, and throws an Error with the cause if it is malformed.
class ObjectParser {
public:
  ObjectParser();
  ~ObjectParser();

  struct ClusterJob {
    std::string_view cluster;
    model::Job job;
    bool is_old_format = false; // Up to dbv0.0.38, of Slurm 22.05.
  };

  // The records' text is kept in the arena.
  ClusterJob job(std::string_view json, Arena& arena);
  model::Step step(std::string_view json, Arena& arena);

  // Of a reply's "meta": Slurm's release, or "".
  std::string release(std::string_view json);

  // Of its "errors": their descriptions.
  std::vector<std::string> errors(std::string_view json);

private:
  struct State;
  std::unique_ptr<State> m_state;
};

} // namespace tresor::sources::sacct_json
