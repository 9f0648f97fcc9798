// sacct -T prints a job once for each export, cut to that export's window. Such a span is a piece.
#pragma once

#include "base/time.hpp"
#include "model/job.hpp"

#include <string>
#include <vector>

namespace tresor::model {

struct Piece {
  Window span;
  Int elapsed;
  bool is_doubtful = false; // Its times are a guess in a repeated hour, or come from a source less exact than sacct.

  // Suspension is taken to lie at the end.
  Window charged() const { return {span.from, elapsed ? span.from + *elapsed : span.to}; }
};

// START-END:ELAPSED, with ? after a doubtful one, separated by commas.
std::vector<Piece> parse_pieces(std::string_view text);
std::string format_pieces(const std::vector<Piece>& pieces);

// In order, without those that another one covers or states with more certainty.
std::vector<Piece> reduce_pieces(std::vector<Piece> pieces);

} // namespace tresor::model
