#include "sources/unix_names.hpp"

#include "base/text.hpp"
#include "model/accounting.hpp"
#include "sources/terminal_text.hpp"

#include <unordered_set>

namespace tresor::sources {
namespace {

using Parts = std::vector<std::string_view>;

struct Layout {
  size_t parts;
  size_t numbers; // They follow the name and the password.
  std::string_view pattern;
};
constexpr Layout k_passwd{7, 2, "LOGIN:x:UID:GID:NAME:HOME:SHELL"};
constexpr Layout k_group{4, 1, "NAME:x:GID:MEMBERS"};

// Blank lines, comments, prompts, and the + and - lines that refer to NIS.
bool is_filler(std::string_view line) {
  return line.empty() || std::string_view("#+-").contains(line[0]) || is_prompt(line);
}

// A group's name may hold spaces, but not its password: "Last login: Mon Jun 2 08:00:00" is no entry.
bool fits(const Parts& parts, const Layout& layout) {
  return parts.size() == layout.parts && !parts[0].empty() &&
         parts[0].find_first_of("|=[,\t") == std::string_view::npos &&
         parts[1].find_first_of("| ") == std::string_view::npos &&
         std::all_of(parts.begin() + 2, parts.begin() + 2 + static_cast<ptrdiff_t>(layout.numbers),
                     [](std::string_view part) { return parse_int(part).has_value(); });
}

bool starts_with_entry(std::string_view head, const Layout& layout) {
  while (!head.empty()) {
    if (const std::string_view line = trim(take_until(head, '\n')); !is_filler(line)) {
      return fits(split(line, ':'), layout);
    }
  }
  return false;
}

// Of entries with the same key the first counts, as it does for the system.
void read_entries(Input& input, const Layout& layout, size_t key_part, RecordSink& sink,
                  const std::function<void(const Parts&)>& on_entry) {
  std::unordered_set<std::string> seen;
  while (const auto raw = input.line()) {
    const std::string_view line = trim(*raw);
    if (is_filler(line)) {
      continue;
    }
    const Parts parts = split(line, ':');
    if (!fits(parts, layout)) {
      // The second part may be a password's hash.
      sink.bad_row(input.line_number(), parts[0], fmt::format("the line does not have the form {}", layout.pattern));
    } else if (seen.emplace(parts[key_part]).second) {
      on_entry(parts);
    }
  }
}

} // namespace

bool is_passwd(std::string_view head, const ReadOptions& /*options*/) {
  return starts_with_entry(head, k_passwd);
}

void read_passwd(Input& input, const ReadOptions& /*options*/, RecordSink& sink) {
  read_entries(input, k_passwd, 0, sink, [&](const Parts& parts) {
    sink.fact("", model::Person{Name(parts[0]), parse_int(parts[2]), parse_int(parts[3]), Name(parts[4])});
  });
}

bool is_group_file(std::string_view head, const ReadOptions& /*options*/) {
  return starts_with_entry(head, k_group);
}

void read_group_file(Input& input, const ReadOptions& /*options*/, RecordSink& sink) {
  read_entries(input, k_group, 2, sink,
               [&](const Parts& parts) { sink.fact("", model::UnixGroup{parse_int(parts[2]), Name(parts[0])}); });
}

} // namespace tresor::sources
