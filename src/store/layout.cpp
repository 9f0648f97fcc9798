#include "store/layout.hpp"

#include "base/error.hpp"
#include "base/text.hpp"

namespace tresor::layout {

void create(const Path& store) {
  namespace fs = std::filesystem;
  std::error_code problem;
  if (fs::create_directories(store, problem)) {
    // A set-group-id bit that the parent passed down stays.
    fs::permissions(store, (fs::status(store).permissions() & fs::perms::set_gid) | fs::perms(0750), problem);
    sync_path(store / "..");
  }
  if (problem) {
    throw Error("cannot make the store {}: {}", printable(store.string()), problem.message());
  }
}

} // namespace tresor::layout
