#include "compat/sacct/json_text.hpp"

namespace tresor::compat::sacct {

void JsonText::on_closed() {
  if (const size_t size = view().size(); size >= output::BackgroundOutput::k_block_size && !m_holds) {
    clear();
    m_output.send(buffer(), size);
  }
}

void JsonText::flush() {
  const std::string_view rest = view();
  clear();
  m_output.finish(rest);
}

void JsonText::finish() {
  append(m_is_early ? "" : "\n");
  flush();
}

void JsonText::follow(const JsonText& other) {
  m_holds = true;
  continue_from(other);
}

} // namespace tresor::compat::sacct
