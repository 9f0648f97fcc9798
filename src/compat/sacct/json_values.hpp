// The kinds of value in sacct's JSON, in each version of the format from dbv0.0.37 to v0.0.45.
#pragma once

#include "compat/sacct/entry.hpp"
#include "compat/sacct/json_text.hpp"

#include <vector>

namespace tresor::compat::sacct {

// Versions of the format, by their last number, that changed the shape of values.
constexpr int k_number_objects = 39;
constexpr int k_state_lists = 40;

// What the record's source lacks is null in every version, or a number object that is not set.
class JsonValues : public JsonText {
public:
  JsonValues(Session& session, int version)
      : JsonText(session.context.console(), version < k_number_objects), m_session(session), m_version(version) {}

  // Text that Slurm may have none of, which early versions write as null.
  void optional_text(std::string_view key, const Text& value);

  // A number that may be k_no_value or k_infinite.
  void optional_number(std::string_view key, const Int& value);

  // Early versions write null for those two, and later ones the number itself.
  void plain_number(std::string_view key, const Int& value);

  void time_limit(const Int& minutes);
  void state(std::string_view key, const Text& name);
  void exit_status(std::string_view key, const Int& status);
  void cpu_time(std::string_view key, CpuTime time);
  void job_flags(int64_t flags);
  void frequency(std::string_view key, const Text& printed);

  // With the task and node of each entry, if those lists are given.
  void tres(std::string_view key, Directory& directory, const Text& list, const Text* tasks = nullptr,
            const Text* nodes = nullptr);

private:
  struct Count {
    Int id;
    std::string_view name;
    int64_t count = 0;
  };

  void early_exit_status(int64_t status);
  void tres_entries(Directory& directory, const Text& list, const Text* tasks, const Text* nodes);

  Session& m_session;
  int m_version;
  std::vector<Count> m_counts;

  // A step with one task has the same least, mean and most.
  std::tuple<const Directory*, size_t, std::string, Name, Name> m_last_tres;
  std::string m_last_entries;
};

} // namespace tresor::compat::sacct
