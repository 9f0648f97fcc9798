#include "slurm/task_list.hpp"

#include "base/text.hpp"

#include <algorithm>

namespace tresor::slurm {

bool lists_task(std::string_view tasks, int64_t task) {
  while (!tasks.empty()) {
    const auto [range, stride] = split_once(take_until(tasks, ','), ':');
    const auto [first, last] = split_once(range, '-');
    const std::optional<int64_t> from = parse_int(first); // Nothing for the dots of a list that sacct cut short.
    if (from && task >= *from && task <= parse_int(last).value_or(*from) &&
        (task - *from) % std::max<int64_t>(parse_int(stride).value_or(1), 1) == 0) {
      return true;
    }
  }
  return false;
}

} // namespace tresor::slurm
