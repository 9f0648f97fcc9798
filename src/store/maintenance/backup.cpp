#include "store/maintenance/maintenance.hpp"

#include "base/atomic_file.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "store/catalogue/catalogue.hpp"
#include "store/catalogue/layout.hpp"
#include "store/catalogue/reader_mark.hpp"

namespace tresor::store {
namespace {

namespace fs = std::filesystem;

// Files are replaced and never changed in place, so an open file stays whole. Returns the record of the copy.
FileRecord copy_one(const Path& from, const Path& to, const FilePermissions& permissions, BackupSummary& summary) {
  DataFileWriter copy(to, permissions);
  digest_file(from, [&](std::string_view bytes) { copy.write(bytes); });
  FileRecord record = copy.finish();
  summary = {.files = summary.files + 1, .bytes = summary.bytes + record.bytes};
  return record;
}

void copy_store(const Path& store, AtomicFolder& backup, BackupSummary& summary) {
  const ReaderMark mark(store);
  const Path& draft = backup.draft();
  const FilePermissions& permissions = backup.permissions().files;
  // Each file is copied before those that it refers to: the journal's count, the journal, the catalogue, the data.
  for (const fs::directory_entry& entry : fs::directory_iterator(store)) {
    const Path& path = entry.path();
    if (entry.is_regular_file() && path.extension() != ".draft" && path != layout::catalogue(store) &&
        path != layout::journal(store) && path != layout::writer_lock(store) && path != layout::journal_lock(store)) {
      copy_one(path, draft / path.filename(), permissions, summary);
    }
  }
  if (fs::exists(layout::journal(store))) {
    copy_one(layout::journal(store), layout::journal(draft), permissions, summary);
    Sqlite::open_published(layout::journal(draft));
  }
  if (!Catalogue::exists(store)) {
    return;
  }
  const Catalogue original_is_intact(store); // So that damage is reported under the original's name.
  copy_one(layout::catalogue(store), layout::catalogue(draft), permissions, summary);
  const Path data = backup.make_subfolder(layout::data(""));
  for (const FileRecord& file : Catalogue(draft).files()) {
    const Path original = layout::data(store) / file.name;
    const bool is_needed = !Segment::is_summary(file.name);
    if (!is_needed && !fs::exists(original)) {
      continue;
    }
    if (copy_one(original, data / file.name, permissions, summary).checksum != file.checksum && is_needed) {
      throw Error("{} is damaged, so no backup was made; restore the store from an older one",
                  printable(original.string()));
    }
  }
}

} // namespace

BackupSummary back_up(const Path& store, const Path& target) {
  if (!AtomicFolder::is_available(target)) {
    throw Error("{} exists; name a new folder for the backup", printable(target.string()));
  }
  AtomicFolder backup(target);
  // A backup that root makes can then be restored by moving it.
  if (TreePermissions& permissions = backup.permissions(); !permissions.folders.owner) {
    permissions.folders.owner = permissions.files.owner = FilePermissions::of(store).value().owner;
  }
  BackupSummary summary;
  copy_store(store, backup, summary);
  backup.commit();
  return summary;
}

} // namespace tresor::store
