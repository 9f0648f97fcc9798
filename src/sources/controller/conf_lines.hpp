// The syntax that slurm.conf, slurmdbd.conf and gres.conf share, as of Slurm 16.05 to 26.05.
#pragma once

#include "base/input.hpp"
#include "model/hardware.hpp"
#include "sources/sink.hpp"

#include <functional>

namespace tresor::sources {

struct ConfLine {
  std::string first_key; // In lower case.
  model::KeyValues keys;
};

// Gives each line that holds keys, without comments, with continuations joined and included files in their place.
// An Error from the callback makes the line a bad row. Returns false if any line was left out.
bool read_conf_lines(Input& input, RecordSink& sink, const std::function<void(const ConfLine& line)>& on_line);

// The lines at the start of a file, for recognising it. None if most of them are not of this syntax.
std::vector<ConfLine> leading_conf_lines(std::string_view head);

} // namespace tresor::sources
