// Reads a live controller, without any hook in it.
#pragma once

#include "base/input.hpp"
#include "model/fact.hpp"
#include "sources/sink.hpp"

namespace tresor::sources {

// Runs scontrol for the configuration, nodes, partitions and jobs. Returns the cluster's name.
std::string snapshot_controller(RecordSink& sink);

// How far a log has been read. Its first line tells a file after it has been renamed or compressed.
struct LogPosition {
  static constexpr std::string_view k_table = "log_positions";
  Name path;
  Name first_line_hash;
  Int offset;
  Int moment; // Of the last line read.

  void describe(model::FactFields& fields) {
    fields.key("path", path).add("first_line_hash", first_line_hash).add("offset", offset).add("moment", moment);
  }
};

// Reads what was written since the position, also where rotation has moved it to PATH.1, PATH-20250301.gz or the like,
// and records the new position. Without an offset it reads all those files.
void follow_log(LogPosition position, std::string_view cluster, RecordSink& sink);

} // namespace tresor::sources
