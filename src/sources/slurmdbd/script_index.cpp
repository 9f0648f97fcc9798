#include "sources/slurmdbd/script_index.hpp"

#include <cstring>

namespace tresor::sources::slurmdbd {
namespace {

constexpr size_t k_block_size = 8192;

// In a block, each is followed by its options.
struct ScriptHeading {
  int64_t script;
  size_t size;
};

} // namespace

ScriptIndex::ScriptIndex(Rows& scripts, const Path& scratch_directory, RecordSink& sink) {
  const Column key = scripts.column("hash_inx");
  const Column options = scripts.column("batch_script");
  Block block{};
  const auto write_block = [&] {
    if (!m_file) {
      m_file = File::temporary(scratch_directory);
    }
    m_file->write(m_bytes);
    m_blocks.push_back({block.first_script, block.offset, m_bytes.size()});
    block.offset += static_cast<int64_t>(m_bytes.size());
    m_bytes.clear();
  };
  scripts.for_each(sink, [&] {
    if (const Text text = scripts.text(options)) {
      const ScriptHeading heading{scripts.bits(key).value_or(0), text->size()};
      block.first_script = m_bytes.empty() ? heading.script : block.first_script;
      m_bytes.append(reinterpret_cast<const char*>(&heading), sizeof heading).append(*text);
    }
    if (m_bytes.size() >= k_block_size) {
      write_block();
    }
  });
  if (!m_bytes.empty()) {
    write_block();
  }
}

Text ScriptIndex::find(int64_t script) {
  const auto after = std::ranges::upper_bound(m_blocks, script, {}, &Block::first_script);
  if (after == m_blocks.begin()) {
    return std::nullopt;
  }
  if (const Block* block = &*(after - 1); block != m_loaded) {
    m_bytes.resize(block->size);
    m_file->read_at(block->offset, m_bytes.data(), block->size);
    m_loaded = block;
  }
  ScriptHeading heading{};
  for (std::string_view rest = m_bytes; !rest.empty(); rest.remove_prefix(sizeof heading + heading.size)) {
    std::memcpy(&heading, rest.data(), sizeof heading);
    if (heading.script == script) {
      return rest.substr(sizeof heading, heading.size);
    }
  }
  return std::nullopt;
}

} // namespace tresor::sources::slurmdbd
