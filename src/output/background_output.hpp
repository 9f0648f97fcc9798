#pragma once

#include "output/console.hpp"

#include <future>
#include <string>

namespace tresor::output {

// Writes a long result to a console on another thread, block by block, while the next block is being made.
class BackgroundOutput {
public:
  static constexpr size_t k_block_size = size_t{512} << 10;

  explicit BackgroundOutput(Console& console) : m_console(console) {}

  // Takes the block's first bytes, and leaves an earlier block's memory and content in its place.
  void send(std::string& block, size_t size);

  // Returns once all has been written. Both throw as Console::write_listing() does.
  void finish(std::string_view rest);

private:
  Console& m_console;
  std::string m_block;
  std::future<void> m_writing;
};

} // namespace tresor::output
