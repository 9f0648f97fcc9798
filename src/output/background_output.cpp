#include "output/background_output.hpp"

namespace tresor::output {

void BackgroundOutput::send(std::string& block, size_t size) {
  finish("");
  m_block.swap(block);
  m_writing =
      std::async(std::launch::async, &Console::write_listing, &m_console, std::string_view(m_block).substr(0, size));
}

void BackgroundOutput::finish(std::string_view rest) {
  if (m_writing.valid()) {
    m_writing.get();
  }
  m_console.write_listing(rest);
}

} // namespace tresor::output
