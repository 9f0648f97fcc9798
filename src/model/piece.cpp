#include "model/piece.hpp"

#include "base/text.hpp"

#include <algorithm>
#include <tuple>

#include <fmt/format.h>

namespace tresor::model {
namespace {

// Whether the two differ by no more than a minute, or by exactly a clock change.
bool is_same_moment(Instant left, Instant right) {
  const int64_t distance = std::abs(left - right);
  return distance <= k_minute || distance == k_hour || distance == k_hour / 2;
}

bool restates(const Piece& piece, const Piece& other) {
  return piece.is_doubtful && is_same_moment(piece.span.from, other.span.from) &&
         is_same_moment(piece.span.to, other.span.to);
}

bool covers(const Piece& piece, const Piece& other) {
  return piece.span.from <= other.span.from && other.span.to <= piece.span.to;
}

} // namespace

std::vector<Piece> parse_pieces(std::string_view text) {
  std::vector<Piece> pieces;
  while (!text.empty()) {
    std::string_view piece = take_until(text, ',');
    const bool is_doubtful = piece.ends_with('?');
    const Instant from = parse_int(take_until(piece, '-')).value_or(0);
    const Instant to = parse_int(take_until(piece, ':')).value_or(0);
    pieces.push_back({.span = {from, to}, .elapsed = parse_int(take_until(piece, '?')), .is_doubtful = is_doubtful});
  }
  return pieces;
}

std::string format_pieces(const std::vector<Piece>& pieces) {
  std::string text;
  for (const Piece& piece : pieces) {
    text += fmt::format("{}{}-{}:{}{}", text.empty() ? "" : ",", piece.span.from, piece.span.to,
                        piece.elapsed ? fmt::to_string(*piece.elapsed) : "", piece.is_doubtful ? "?" : "");
  }
  return text;
}

std::vector<Piece> reduce_pieces(std::vector<Piece> pieces) {
  std::ranges::sort(pieces, {}, [](const Piece& piece) {
    return std::tuple(piece.is_doubtful, !piece.elapsed, piece.span, piece.elapsed);
  });
  std::vector<Piece> kept;
  for (const Piece& piece : pieces) {
    if (std::ranges::none_of(kept,
                             [&](const Piece& other) { return restates(piece, other) || covers(other, piece); })) {
      std::erase_if(kept, [&](const Piece& other) { return covers(piece, other); });
      kept.push_back(piece);
    }
  }
  std::ranges::sort(kept, {}, &Piece::span);
  return kept;
}

} // namespace tresor::model
