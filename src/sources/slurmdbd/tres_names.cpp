#include "sources/slurmdbd/tres_names.hpp"

#include "base/text.hpp"
#include "sources/slurmdbd/rows.hpp"

#include <charconv>

namespace tresor::sources::slurmdbd {
namespace {

constexpr int64_t k_energy = 3;
constexpr int64_t k_highest_id = 1'000'000;

} // namespace

TresNames::TresNames() {
  int64_t id = 0;
  for (const char* name : {"cpu", "mem", "energy", "node", "billing", "fs/disk", "vmem", "pages"}) {
    add(++id, name);
  }
  m_has_table = false;
}

void TresNames::add(int64_t id, std::string name) {
  if (id < 0 || id > k_highest_id || name.empty() || name.find_first_of(",=") != std::string::npos) {
    throw BadRow("{} with the id {} is no TRES", in_quotes(name), id);
  }
  const auto place = static_cast<size_t>(id);
  m_types.resize(std::max(m_types.size(), place + 1));
  m_types[place].name = std::move(name);
  m_has_table = true;
  m_is_ranked = false;
}

void TresNames::rank() {
  std::vector<std::pair<std::string, Type*>> order;
  for (Type& type : m_types) {
    if (!type.name.empty()) {
      order.emplace_back(type.name + "=", &type);
    }
  }
  std::ranges::sort(order);
  for (size_t place = 0; place < order.size(); ++place) {
    order[place].second->rank = place;
  }
  m_is_ranked = true;
}

const TresNames::Type* TresNames::find(int64_t id) {
  if (const auto place = static_cast<size_t>(id); place < m_types.size() && !m_types[place].name.empty()) {
    return &m_types[place];
  }
  if (!m_has_table) {
    throw BadRow("TRES {} has no name; tres_table must be read together with this table", id);
  }
  m_nameless_id = id;
  return nullptr;
}

std::optional<std::string_view> TresNames::name(int64_t id) {
  const Type* type = find(id);
  return type != nullptr ? Text(type->name) : std::nullopt;
}

std::string_view TresNames::translate(std::string_view list, const NameOfCount& name_of) {
  if (!m_is_ranked) {
    rank();
  }
  m_entries.clear();
  size_t size = 0;
  const char* const end = list.end();
  for (const char* at = list.begin(); at != end;) {
    if (*at == ',') {
      ++at;
      continue;
    }
    int64_t id = 0;
    uint64_t count = 0;
    const auto [equals, id_fault] = std::from_chars(at, end, id);
    const char* const digits = equals != end && *equals == '=' ? equals + 1 : end;
    const auto [after, count_fault] = std::from_chars(digits, end, count);
    if (id_fault != std::errc() || count_fault != std::errc() || (after != end && *after != ',')) {
      throw BadRow("{} is not a list of TRES", in_quotes(list));
    }
    at = after;

    Text value = std::string_view(digits, after);
    if (name_of) {
      value = name_of(count);
    } else if (count > INT64_MAX) {
      value = id == k_energy && static_cast<int64_t>(count) == k_unset_64 ? Text("-2") : std::nullopt;
    }
    if (const Type* type = value ? find(id) : nullptr) {
      m_entries.push_back({type, *value});
      size += type->name.size() + value->size() + 2;
    }
  }

  std::ranges::sort(m_entries, {}, [](const Entry& entry) { return entry.type->rank; });
  m_result.resize(std::max(m_result.size(), size));
  char* out = m_result.data();
  for (const Entry& entry : m_entries) {
    out = std::ranges::copy(entry.type->name, out).out;
    *out++ = '=';
    out = std::ranges::copy(entry.value, out).out;
    *out++ = ',';
  }
  return {m_result.data(), size > 0 ? size - 1 : 0};
}

} // namespace tresor::sources::slurmdbd
