// The expressions of --constraint and --prefer, as of Slurm 18.08 to 26.05.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace tresor::slurm {

// Nodes that have the same features.
struct FeatureGroup {
  std::span<const std::string> features;
  int64_t nodes = 1;
};

// Operators have no precedence and apply from left to right, so a|b&c is (a|b)&c.
class Constraint {
public:
  // Gives nothing for an empty or malformed expression.
  static std::optional<Constraint> parse(std::string_view text);

  // Without spaces, and with & for a comma.
  const std::string& text() const { return m_text; }

  // The features that it names, each once.
  const std::vector<std::string>& features() const { return m_features; }

  // Whether these nodes together are what it asks for.
  bool is_met_by(std::span<const FeatureGroup> groups) const;

private:
  // A feature, or the terms in parentheses or square brackets.
  struct Term {
    bool is_alternative = false; // Joined to those before it by | and not by &.
    std::string feature;
    std::vector<Term> parts;
    bool is_uniform = false; // In square brackets: all nodes take the same alternative.
    int64_t count = 0;       // So many nodes must match; 0 for all.
  };

  bool parse_terms(std::string_view& text, std::vector<Term>& terms, int depth);
  static std::vector<bool> matches(std::span<const Term> terms, bool is_uniform, std::span<const FeatureGroup> groups);

  std::string m_text;
  std::vector<std::string> m_features;
  std::vector<Term> m_terms;
};

} // namespace tresor::slurm
