// What the commands that bring data in have in common.
#pragma once

#include "commands/command.hpp"
#include "ingest/import.hpp"
#include "output/console.hpp"

#include <memory>

namespace tresor::commands {

// A bar on standard error, if that is a terminal and the work takes more than a moment. It is gone when this is.
class Progress {
public:
  Progress();
  ~Progress();

  void show(std::string_view activity, double share_done);
  void hide();

private:
  struct State;
  std::unique_ptr<State> m_state;
};

// --verbose, which logs each step in place of the bar.
Option verbose_option();
void apply_verbose_option(const Arguments& arguments);

void print_summary(output::Console& console, const ingest::ImportSummary& summary);

} // namespace tresor::commands
