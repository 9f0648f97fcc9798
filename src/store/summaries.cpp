#include "store/summaries.hpp"

#include "store/layout.hpp"
#include "store/segment_cursor.hpp"

namespace tresor {
namespace {

std::string current_prefix(const Segment& segment, const Summariser& summariser) {
  // An unfinished job waits or holds its resources past the times that it shows.
  const Window lives = segment.shelf.kind == SegmentKind::finished ? segment.derived_for() : Window();
  return fmt::format("{}{:016x}-", segment.summary_prefix(), summariser.fingerprint(lives));
}

// `verify` names one that is damaged.
std::optional<Path> sound_file(const Catalogue& catalogue, const std::string& prefix, bool thoroughly) {
  const std::optional<std::string> name = catalogue.find_file(prefix);
  return name ? catalogue.sound_path(*name, thoroughly) : std::nullopt;
}

} // namespace

std::string summarise(const Catalogue& catalogue, const Segment& segment, const Summariser& summariser) {
  return summariser.summarise([&](const Summariser::OnJob& on_job) {
    for (SegmentCursor cursor(catalogue, segment, {.columns = summariser.columns()}); cursor.next();) {
      on_job(cursor.job());
    }
  });
}

std::optional<std::string> stored_summary(const Catalogue& catalogue, const Segment& segment,
                                          const Summariser& summariser) {
  const std::optional<Path> path = sound_file(catalogue, current_prefix(segment, summariser), true);
  return path ? std::optional(read_file(*path)) : std::nullopt;
}

void refresh_summaries(Catalogue& catalogue, int64_t cluster, const Summariser& summariser) {
  for (const Segment& segment : catalogue.segments(cluster)) {
    const std::string prefix = current_prefix(segment, summariser);
    if (segment.shelf.kind == SegmentKind::stubs || sound_file(catalogue, prefix, false)) {
      continue;
    }
    if (const auto outdated = catalogue.find_file(segment.summary_prefix())) {
      catalogue.retire_file(*outdated);
    }
    const Path path = layout::data(catalogue.store()) / (prefix + catalogue.new_file_stem() + ".txt");
    File::create(path).write(summarise(catalogue, segment, summariser));
    catalogue.add_file(seal_file(path));
  }
}

} // namespace tresor
