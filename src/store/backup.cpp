#include "store/maintenance.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "store/catalogue.hpp"
#include "store/layout.hpp"
#include "store/reader_mark.hpp"

#include <unistd.h>

namespace tresor {
namespace {

namespace fs = std::filesystem;

// Files are replaced and never changed in place, so one that is open stays whole.
void copy_one(const Path& from, const Path& to, BackupSummary& summary) {
  const File source = File::open_for_reading(from);
  File copy = File::create(to);
  std::string buffer(size_t{1} << 20, '\0');
  int64_t offset = 0;
  while (const size_t count = source.read_at(offset, buffer.data(), buffer.size())) {
    copy.write({buffer.data(), count});
    offset += static_cast<int64_t>(count);
  }
  copy.sync();
  summary = {summary.files + 1, summary.bytes + offset};
}

void copy_store(const Path& store, const Path& draft, BackupSummary& summary) {
  const ReaderMark mark(store);
  // Each file is copied before those that it refers to: the journal's count, the journal, the catalogue, the data.
  for (const fs::directory_entry& entry : fs::directory_iterator(store)) {
    const Path& path = entry.path();
    if (entry.is_regular_file() && path.extension() != ".draft" && path != layout::catalogue(store) &&
        path != layout::journal(store) && path != layout::writer_lock(store) && path != layout::journal_lock(store)) {
      copy_one(path, draft / path.filename(), summary);
    }
  }
  if (fs::exists(layout::journal(store))) {
    copy_one(layout::journal(store), layout::journal(draft), summary);
  }
  if (Catalogue::exists(store)) {
    copy_one(layout::catalogue(store), layout::catalogue(draft), summary);
    const Catalogue catalogue(draft, Catalogue::Access::read);
    fs::create_directory(layout::data(draft));
    for (const FileRecord& file : catalogue.files()) {
      const Path original = layout::data(store) / file.name;
      const Path copy = layout::data(draft) / file.name;
      const bool is_needed = !Segment::is_summary(file.name);
      if (is_needed || fs::exists(original)) {
        copy_one(original, copy, summary);
      }
      if (catalogue.sound_path(file.name, true)) {
        fs::last_write_time(copy, fs::last_write_time(original));
      } else if (is_needed) {
        throw Error("{} is damaged, so no backup was made; restore the store from an older one",
                    printable(original.string()));
      }
    }
    sync_path(layout::data(draft));
  }
}

} // namespace

BackupSummary back_up(const Path& store, const Path& target) {
  const Path folder = (fs::absolute(target) / "").lexically_normal().parent_path();
  if (fs::exists(folder) && !(fs::is_directory(folder) && fs::is_empty(folder))) {
    throw Error("{} exists; name a new folder for the backup", printable(target.string()));
  }
  const Path draft = fmt::format("{}.unfinished-{}", folder.string(), ::getpid());
  BackupSummary summary;
  try {
    layout::create(draft);
    copy_store(store, draft, summary);
    publish_file(draft, folder);
  } catch (...) {
    std::error_code ignored;
    fs::remove_all(draft, ignored);
    throw;
  }
  return summary;
}

} // namespace tresor
