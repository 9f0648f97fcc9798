#include "store/job_files.hpp"

#include "store/catalogue/catalogue.hpp"

#include <fmt/format.h>

namespace tresor::store {

std::vector<JobFile> job_files(const Snapshot& snapshot, const Cluster& cluster) {
  std::map<std::string, uint64_t> checksums;
  for (const FileRecord& file : snapshot.catalogue().files()) {
    checksums.emplace(file.name, file.checksum);
  }
  std::vector<JobFile> files;
  for (const Segment& segment : snapshot.catalogue().segments(cluster.id)) {
    if (segment.bucket.kind != SegmentKind::stubs) {
      files.push_back({.identity = fmt::format("{} {:016x}", segment.name, checksums.at(segment.jobs_file())),
                       .runs = segment.runs,
                       .ids = segment.ids,
                       .base_ids = segment.base_ids});
    }
  }
  std::ranges::sort(files, {}, &JobFile::identity);
  return files;
}

} // namespace tresor::store
