#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tresor::sources::slurmdbd {

// Turns slurmdbd's lists, such as 1=8,2=4096,1001=1, into the form of slurm/tres.hpp. Every step has seventeen.
class TresNames {
public:
  using NameOfCount = std::function<std::optional<std::string_view>(size_t count)>;

  // Knows the ids that are the same at every site.
  TresNames();

  void add(int64_t id, std::string name);

  // An id that tres_table lacks has no name and is left out, as sacct does. Without that table, an unknown id throws
  // BadRow: leaving it out could lose GPUs.
  std::optional<std::string_view> name(int64_t id);
  std::optional<int64_t> nameless_id() const { return m_nameless_id; }

  // The result lasts until the next call. Entries that Slurm left unset are dropped, but for energy=-2, which
  // sacct --json shows. With `name_of`, each count is replaced by its name, or dropped. Throws BadRow.
  std::string_view translate(std::string_view list, const NameOfCount& name_of = nullptr);

private:
  struct Type {
    std::string name;
    size_t rank = 0; // Its place in a list.
  };
  struct Entry {
    const Type* type;
    std::string_view value;
  };

  const Type* find(int64_t id);
  void rank();

  std::vector<Type> m_types; // By id.
  bool m_has_table = false;
  std::optional<int64_t> m_nameless_id; // The last that was met.
  bool m_is_ranked = false;
  std::vector<Entry> m_entries;
  std::string m_result;
};

} // namespace tresor::sources::slurmdbd
