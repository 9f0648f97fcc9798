#pragma once

#include "base/file.hpp"
#include "sources/slurmdbd/rows.hpp"

namespace tresor::sources::slurmdbd {

// The resource options of each stored script. There may be as many as jobs, so they are kept in a temporary file.
class ScriptIndex {
public:
  // The rows are in the order of hash_inx.
  ScriptIndex(Rows& scripts, const Path& scratch_directory, RecordSink& sink);

  // Lasts until the next call.
  Text find(int64_t script);

private:
  struct Block {
    int64_t first_script;
    int64_t offset;
    size_t size;
  };

  std::optional<File> m_file;
  std::vector<Block> m_blocks;
  const Block* m_loaded = nullptr;
  std::string m_bytes;
};

} // namespace tresor::sources::slurmdbd
