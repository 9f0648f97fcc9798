// The KEY=VALUE records that scontrol and jobcomp/filetxt print, where nothing is quoted or escaped.
#pragma once

#include "model/job.hpp"

#include <span>
#include <string_view>
#include <utility>
#include <vector>

namespace tresor::sources {

// A key whose value is anyone's text, and so may look like more keys.
struct FreeText {
  std::string_view key;

  // The value ends where one of these starts. Each is a key, or several that follow each other: "UserId GroupId".
  // The layout with several lines ends it at the line's end instead, unless `spans_lines`.
  std::span<const std::string_view> followers;
  bool spans_lines = false;
};

// Points into the record.
class Pairs {
public:
  using Pair = std::pair<std::string_view, std::string_view>;

  explicit Pairs(std::string_view record, std::span<const FreeText> free_texts = {});

  // The first value of a key; Slurm's "(null)" is the empty text.
  Text get(std::string_view key) const;

  // Nothing if the key is absent. Throws Error if its value is no whole number.
  Int number(std::string_view key) const;

  // Throws Error if the key is absent.
  std::string_view required(std::string_view key) const;

  const std::vector<Pair>& all() const { return m_pairs; }

private:
  std::vector<Pair> m_pairs;
};

} // namespace tresor::sources
