#include "compat/sacct/json_values.hpp"

#include "base/text.hpp"
#include "compat/sacct/values.hpp"
#include "slurm/values.hpp"

#include <array>
#include <cstring>

namespace tresor::compat::sacct {
namespace {

constexpr int64_t k_signal_bits = 0x7f;

// Slurm knows only some signals by name.
std::string signal_name(int64_t signal) {
  constexpr auto k_names = std::to_array<std::string_view>(
      {"",     "HUP",  "INT",  "QUIT", "",     "",     "ABRT", "",     "",     "KILL", "USR1", "",    "USR2",
       "PIPE", "ALRM", "TERM", "",     "CHLD", "CONT", "STOP", "TSTP", "TTIN", "TTOU", "URG",  "XCPU"});
  const auto place = static_cast<size_t>(signal);
  return place < k_names.size() && !k_names.at(place).empty() ? std::string(k_names.at(place)) : std::to_string(signal);
}

} // namespace

void JsonValues::optional_text(std::string_view key, const Text& value) {
  const std::string_view content = value.value_or("");
  text(key, content.empty() && m_version < k_number_objects ? Text() : content);
}

void JsonValues::plain_number(std::string_view key, const Int& value) {
  number(key, m_version < k_number_objects && (value == k_no_value || value == k_infinite) ? Int() : value);
}

void JsonValues::optional_number(std::string_view key, const Int& value) {
  if (m_version < k_number_objects) {
    plain_number(key, value);
    return;
  }
  const bool is_set = value && value != k_no_value && value != k_infinite;
  object(key, [&] {
    flag("set", is_set);
    flag("infinite", value == k_infinite);
    number("number", is_set ? *value : 0);
  });
}

void JsonValues::time_limit(const Int& minutes) {
  if (minutes == model::k_unlimited) {
    optional_number("limit", k_infinite);
  } else {
    optional_number("limit", minutes == model::k_partition_limit ? k_no_value : minutes);
  }
}

void JsonValues::state(std::string_view key, const Text& name) {
  if (m_version < k_state_lists) {
    text(key, name);
    return;
  }
  array(key, [&] {
    if (name == "REQUEUED" || name == "RESIZING" || name == "REVOKED") {
      text("", "PENDING"); // These three are flags, which slurmdbd stores without a state.
    }
    if (name) {
      text("", name);
    }
  });
}

void JsonValues::early_exit_status(int64_t status) {
  const int64_t signal = status & k_signal_bits;
  if (signal == 0) {
    const int64_t code = status >> 8 & 0xff;
    const bool is_shown = m_version >= k_number_objects && code != 0;
    text("status", is_shown ? "ERROR" : "SUCCESS");
    number("return_code", is_shown ? code : 0);
    if (code != 0 && !is_shown) {
      m_session.note("this Slurm release's JSON shows every exit code as 0 and SUCCESS; -o ExitCode has the real ones");
    }
    return;
  }
  text("status", "SIGNALED");
  number("return_code", {});
  object("signal", [&] {
    number("signal_id", signal);
    text("name", strsignal(static_cast<int>(signal)));
  });
}

void JsonValues::exit_status(std::string_view key, const Int& status) {
  object(key, [&] {
    if (m_version < k_state_lists && !is_known_status(status)) {
      text("status", "PENDING");
      number("return_code", {});
    } else if (m_version < k_state_lists) {
      early_exit_status(*status);
    } else {
      const int64_t signal = is_known_status(status) ? *status & k_signal_bits : 0;
      const Int code = !is_known_status(status) || signal != 0 ? Int() : *status >> 8 & 0xff;
      std::string_view outcome = code == 0 ? "SUCCESS" : "ERROR";
      if (!code) {
        outcome = signal != 0 ? "SIGNALED" : "PENDING";
      }
      array("status", [&] { text("", outcome); });
      optional_number("return_code", code);
      object("signal", [&] {
        optional_number("id", signal != 0 ? signal : k_no_value);
        text("name", signal != 0 ? signal_name(signal) : "");
      });
    }
  });
}

void JsonValues::cpu_time(std::string_view key, CpuTime time) {
  object(key, [&] {
    number("seconds", time.seconds);
    number("microseconds", time.microseconds);
  });
}

void JsonValues::job_flags(int64_t flags) {
  constexpr int64_t k_scheduling = 0xf;
  constexpr std::array k_names{"NOT_SET", "STARTED_ON_SUBMIT", "STARTED_ON_SCHEDULE", "STARTED_ON_BACKFILL",
                               "START_RECEIVED"};
  const bool is_early = m_version < k_number_objects;
  array("flags", [&] {
    if (is_early ? (flags & k_scheduling) != 0 : flags == k_scheduling) {
      text("", "CLEAR_SCHEDULING");
    } else if (flags == 0 && !is_early) {
      text("", "NONE");
    }
    for (size_t bit = 0; bit < k_names.size() - (is_early ? 1 : 0); ++bit) {
      if ((flags >> bit & 1) != 0 && (is_early || flags != k_scheduling)) {
        text("", k_names.at(bit));
      }
    }
  });
}

void JsonValues::frequency(std::string_view key, const Text& printed) {
  constexpr int64_t k_first_level = 0x80000001;
  constexpr std::array<std::string_view, 4> k_levels{"Low", "Medium", "High", "Highm1"};
  if (const auto* level = std::ranges::find(k_levels, printed); level != k_levels.end()) {
    optional_number(key, k_first_level + (level - k_levels.begin()));
  } else {
    optional_number(key, slurm::parse_metric(printed.value_or("")).transform([](int64_t hz) { return hz / 1000; }));
  }
}

void JsonValues::tres(std::string_view key, Directory& directory, const Text& list, const Text* tasks,
                      const Text* nodes) {
  const auto places = [](const Text* given) { return given != nullptr ? Text(given->value_or("")) : Text(); };
  array(key, [&] {
    const std::tuple wanted(&directory, depth(), list.value_or(""), places(tasks), places(nodes));
    if (wanted == m_last_tres) {
      repeat(m_last_entries);
    } else {
      m_last_tres = wanted;
      m_last_entries = record([&] { tres_entries(directory, list, tasks, nodes); });
    }
  });
}

void JsonValues::tres_entries(Directory& directory, const Text& list, const Text* tasks, const Text* nodes) {
  m_counts.clear();
  for (std::string_view rest = list.value_or(""); !rest.empty();) {
    const auto [name, value] = take_entry(rest);
    m_counts.push_back({directory.tres_id(name), name, count_of(value).value_or(0)});
  }
  // An entry with a task or a node but no count is listed too.
  for (const Text* places : {tasks, nodes}) {
    for (std::string_view rest = places != nullptr ? places->value_or("") : ""; !rest.empty();) {
      const std::string_view name = take_entry(rest).name;
      if (!std::ranges::contains(m_counts, name, &Count::name)) {
        m_counts.push_back({directory.tres_id(name), name});
      }
    }
  }
  // One with neither is not. The nodes of a heterogeneous step can lie outside its own list.
  if (tasks != nullptr) {
    std::erase_if(m_counts, [&](const Count& entry) {
      return tres_value(nodes->value_or(""), entry.name) == "(null)" && !tres_value(tasks->value_or(""), entry.name);
    });
  }
  std::ranges::sort(m_counts, {},
                    [](const Count& entry) { return std::pair(entry.id.value_or(INT64_MAX), entry.name); });
  for (const Count& entry : m_counts) {
    object("", [&] {
      const auto [type, name] = split_once(entry.name, '/');
      text("type", type);
      optional_text("name", name);
      number("id", entry.id);
      number("count", entry.count < 0 && m_version < k_number_objects ? Int() : entry.count);
      if (tasks != nullptr) {
        number("task", count_of(tres_value(tasks->value_or(""), entry.name).value_or("0")));
        const Text node = tres_value(nodes->value_or(""), entry.name);
        optional_text("node", node == "(null)" ? Text() : node);
      }
    });
  }
}

} // namespace tresor::compat::sacct
