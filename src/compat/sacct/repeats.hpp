// Neighbouring cells often show the same value, as the least, mean and most of a step with one task do. These spare
// reading and printing it again.
#pragma once

#include "compat/sacct/values.hpp"

#include <array>

namespace tresor::compat::sacct {

template <typename Value>
class LastPrinted {
public:
  template <typename View, typename Print>
  void append(std::string& out, View value, Print print) {
    if (m_value == value) {
      out += m_text;
      return;
    }
    const size_t start = out.size();
    print(value);
    m_value = value;
    m_text.assign(out, start);
  }

private:
  std::optional<Value> m_value;
  std::string m_text;
};

enum class Gauge { cpu, disk, memory, pages, virtual_memory };

// The last few lists of measurements, taken apart.
class GaugeLists {
public:
  struct Reading {
    Text text;
    Int count;
  };

  const Reading& of(const Text& list, Gauge gauge) {
    const std::string_view wanted = list.value_or("");
    List* found = std::ranges::find(m_lists, wanted, &List::text);
    if (found == m_lists.end()) {
      found = &m_lists.at(m_lists_read++ % m_lists.size());
      found->read(wanted);
    }
    return found->readings.at(static_cast<size_t>(gauge));
  }

private:
  static constexpr std::array<std::string_view, 5> k_names{"cpu", "fs/disk", "mem", "pages", "vmem"};

  struct List {
    std::string text;
    std::array<Reading, k_names.size()> readings;

    void read(std::string_view list) {
      text = list;
      readings = {};
      for (std::string_view rest = text; !rest.empty();) {
        const auto [name, value] = take_entry(rest);
        if (const auto* known = std::ranges::find(k_names, name); known != k_names.end()) {
          readings.at(static_cast<size_t>(known - k_names.begin())) = {value, count_of(value)};
        }
      }
    }
  };

  std::array<List, 8> m_lists;
  size_t m_lists_read = 0;
};

struct PrintCache {
  GaugeLists gauges;
  LastPrinted<std::string> allocation;
  LastPrinted<std::string> measurements;
  LastPrinted<Instant> time;
};

} // namespace tresor::compat::sacct
