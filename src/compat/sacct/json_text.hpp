// JSON laid out as Slurm lays it out, which scripts that read it by line rely on.
#pragma once

#include "base/json_writer.hpp"
#include "model/job.hpp"
#include "output/background_output.hpp"

#include <utility>

namespace tresor::compat::sacct {

// Writes to a console through a buffer.
class JsonText : public JsonWriter {
public:
  // Early releases put the end of an empty array on a line of its own, and end without a line break.
  JsonText(output::Console& console, bool is_early)
      : JsonWriter({.is_indented = true, .escapes_as_slurm = true, .breaks_empty_brackets = is_early}),
        m_is_early(is_early), m_output(console) {}

  // What `fill` wrote into an array that was just opened, valid until the next call. repeat() writes it into another.
  template <typename Fill>
  std::string_view record(Fill fill) {
    const bool did_hold = std::exchange(m_holds, true);
    const size_t start = view().size();
    fill();
    m_holds = did_hold;
    return view().substr(start);
  }
  void repeat(std::string_view elements) { append(elements); }

  void flush();
  void finish();

  // Goes on from where the other is, and writes only in flush().
  void follow(const JsonText& other);

private:
  void on_closed() override;

  bool m_is_early;
  bool m_holds = false;
  output::BackgroundOutput m_output;
};

} // namespace tresor::compat::sacct
