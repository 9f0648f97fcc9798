#include "base/atomic_file.hpp"

#include <random>

#include <fmt/format.h>
#include <unistd.h>

namespace tresor {
namespace {

namespace fs = std::filesystem;

Path draft_beside(const Path& path) {
  return fmt::format("{}.unfinished-{}", path.string(), unique_digits());
}

// A rename would put a plain file in the place of /dev/null, a pipe or a link.
bool is_replaceable(const Path& path) {
  std::error_code ignored;
  const fs::file_status status = fs::symlink_status(path, ignored);
  return !fs::exists(status) || fs::is_regular_file(status);
}

} // namespace

AtomicFile::AtomicFile(Path path, const FilePermissions& if_new)
    : m_path(std::move(path)), m_draft(is_replaceable(m_path) ? draft_beside(m_path) : Path()),
      m_file(m_draft.empty() ? File::create(m_path)
                             : create_file(m_draft, FilePermissions::of(m_path).value_or(if_new))) {}

AtomicFile::~AtomicFile() {
  if (!m_draft.empty()) {
    ::unlink(m_draft.c_str());
  }
}

void AtomicFile::commit() {
  if (!m_draft.empty() || fs::is_regular_file(m_path)) {
    m_file.sync();
  }
  m_file.close();
  if (!m_draft.empty()) {
    rename_durably(m_draft, m_path);
  }
}

bool AtomicFolder::is_available(const Path& path) {
  return !fs::exists(path) || (fs::is_directory(path) && fs::is_empty(path));
}

AtomicFolder::AtomicFolder(const Path& path)
    : m_path((fs::weakly_canonical(fs::absolute(path)) / "").parent_path()), m_draft(draft_beside(m_path)),
      m_permissions(TreePermissions::for_new_content(m_path)) {
  std::error_code reported_below;
  fs::create_directories(m_path.parent_path(), reported_below);
  make_folder(m_draft, {.mode = 0700});
}

AtomicFolder::~AtomicFolder() {
  std::error_code ignored;
  fs::remove_all(m_draft, ignored);
}

Path AtomicFolder::make_subfolder(const Path& relative) const {
  Path folder = m_draft;
  for (const Path& part : relative) {
    make_folder(folder /= part, m_permissions.folders);
  }
  return folder;
}

void AtomicFolder::commit() {
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(m_draft)) {
    if (entry.is_directory()) {
      sync_path(entry.path());
    }
  }
  File folder = File::open_folder(m_draft);
  m_permissions.folders.apply_to(folder);
  folder.sync();
  rename_durably(m_draft, m_path);
}

std::string unique_digits() {
  std::random_device source;
  return fmt::format("{:012}", std::uniform_int_distribution<int64_t>(0, 999'999'999'999)(source));
}

} // namespace tresor
