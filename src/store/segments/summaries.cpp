#include "store/segments/summaries.hpp"

#include "store/segments/parallel_writes.hpp"
#include "store/segments/segment_cursor.hpp"

namespace tresor::store {
namespace {

std::string current_prefix(const Segment& segment, const model::Summariser& summariser) {
  // An unfinished job waits or holds its resources past the times that it shows.
  const Window lives = segment.bucket.kind == SegmentKind::finished ? segment.derived_for() : Window();
  return fmt::format("{}{:016x}-", segment.summary_prefix(), summariser.fingerprint(lives));
}

// A damaged summary counts as missing here. `verify` reports it.
bool read_intact_file(const Catalogue& catalogue, const std::string& prefix, const OnBytes& on_bytes) {
  const std::optional<std::string> name = catalogue.find_file(prefix);
  return name && catalogue.is_intact(*name, on_bytes);
}

std::string summary_of(SegmentCursor& cursor, const model::Summariser& summariser) {
  return summariser.summarise([&](const model::Summariser::OnJob& on_job) {
    while (cursor.next()) {
      on_job(cursor.job());
    }
  });
}

} // namespace

std::string summarise(const Catalogue& catalogue, const Segment& segment, const model::Summariser& summariser) {
  SegmentCursor cursor(catalogue, segment, {.columns = summariser.columns()});
  return summary_of(cursor, summariser);
}

std::optional<std::string> stored_summary(const Catalogue& catalogue, const Segment& segment,
                                          const model::Summariser& summariser) {
  std::string summary;
  if (!read_intact_file(catalogue, current_prefix(segment, summariser),
                        [&](std::string_view bytes) { summary += bytes; })) {
    return std::nullopt;
  }
  return summary;
}

void refresh_summaries(Catalogue& catalogue, int64_t cluster, const model::Summariser& summariser) {
  ParallelWrites writing(catalogue);
  for (const Segment& segment : catalogue.segments(cluster)) {
    const std::string prefix = current_prefix(segment, summariser);
    if (segment.bucket.kind == SegmentKind::stubs || read_intact_file(catalogue, prefix, nullptr)) {
      continue;
    }
    if (const auto outdated = catalogue.find_file(segment.summary_prefix())) {
      catalogue.retire_file(*outdated);
    }
    const std::string name = prefix + catalogue.new_file_stem() + ".txt";
    writing.start([&summariser, file = catalogue.data_folder().create(name),
                   cursor = std::make_unique<SegmentCursor>(catalogue, segment,
                                                            JobQuery{.columns = summariser.columns()})]() mutable {
      file.write(summary_of(*cursor, summariser));
      return file.finish();
    });
  }
  writing.finish();
}

} // namespace tresor::store
