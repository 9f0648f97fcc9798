#include "store/export/pseudonyms.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "model/renames.hpp"
#include "store/export/open_schema.hpp"

#include <mutex>
#include <unordered_map>

#include <fmt/ranges.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>

namespace tresor::store {
namespace {

// A login of this length is seldom part of another word by chance, so it also counts in "smithlab".
constexpr size_t k_distinctive_login_length = 5;
constexpr size_t k_longest_login_length = 256;

// The first 64 bits of HMAC-SHA256, in hexadecimal.
std::string keyed_digest(std::string_view key, std::string_view name) {
  std::array<unsigned char, EVP_MAX_MD_SIZE> digest{};
  if (HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()), reinterpret_cast<const unsigned char*>(name.data()),
           name.size(), digest.data(), nullptr) == nullptr) {
    throw Error("the system's OpenSSL offers no HMAC-SHA256");
  }
  return fmt::format("{:02x}", fmt::join(std::span(digest).first(8), ""));
}

// Words end at punctuation, between letters and digits, and before a capital that follows a small letter.
bool is_word_edge(std::string_view name, size_t place) {
  if (place == 0 || place == name.size()) {
    return true;
  }
  const auto before = static_cast<unsigned char>(name[place - 1]);
  const auto after = static_cast<unsigned char>(name[place]);
  return std::isalnum(before) == 0 || std::isalnum(after) == 0 ||
         (std::isdigit(before) == 0) != (std::isdigit(after) == 0) ||
         (std::islower(before) != 0 && std::isupper(after) != 0);
}

// Slurm names a reservation after its first user or account and its number, such as carol_1. That user may be unknown
// to the store.
bool has_automatic_name(std::string_view reservations) {
  return std::ranges::any_of(split(reservations, ','), [](std::string_view name) {
    return name.contains('_') && parse_unsigned(name.substr(name.rfind('_') + 1));
  });
}

} // namespace

Pseudonyms::Pseudonyms(const Snapshot& snapshot, std::string key) : m_key(std::move(key)) {
  const Catalogue& catalogue = snapshot.catalogue();
  for (const Cluster& cluster : snapshot.clusters()) {
    const std::string jobs = public_jobs(catalogue, catalogue.segments(cluster.id));
    for (Query users({"SELECT DISTINCT \"user\" FROM " + jobs}); users.next();) {
      m_logins.insert(lower(users.text(0).value_or("")));
    }
    const model::Facts& facts = snapshot.facts(cluster);
    for (const model::Rename& rename : facts.all<model::Rename>()) {
      m_logins.insert(lower(*rename.old_login));
    }
    for (const model::Association& association : facts.all<model::Association>()) {
      m_logins.insert(lower(association.user.value_or("")));
    }
    for (const model::SlurmUser& user : facts.all<model::SlurmUser>()) {
      m_logins.insert(lower(user.name.value_or("")));
    }
    // Below this are the system's accounts, such as sys and backup.
    constexpr int64_t k_first_personal_uid = 1000;
    for (const model::Person& person : facts.all<model::Person>()) {
      if (person.uid >= k_first_personal_uid) {
        m_logins.insert(lower(person.login.value_or("")));
      }
    }
  }
  m_logins.erase("root");

  static std::once_flag defined;
  std::call_once(defined, with_connection, [](duckdb_connection connection) {
    const LogicalType number(DUCKDB_TYPE_BIGINT);
    const LogicalType text(DUCKDB_TYPE_VARCHAR);
    duckdb_scalar_function function = duckdb_create_scalar_function();
    duckdb_scalar_function_set_name(function, "tresor_pseudonym");
    duckdb_scalar_function_add_parameter(function, number);
    duckdb_scalar_function_add_parameter(function, number);
    duckdb_scalar_function_add_parameter(function, text);
    duckdb_scalar_function_set_return_type(function, text);
    duckdb_scalar_function_set_function(function, replace_names);
    duckdb_register_scalar_function(connection, function);
    duckdb_destroy_scalar_function(&function);
  });
}

// tresor_pseudonym(handle, rule, name)
void Pseudonyms::replace_names(duckdb_function_info info, duckdb_data_chunk input, duckdb_vector output) try {
  const ColumnData handles(duckdb_data_chunk_get_vector(input, 0));
  const ColumnData rules(duckdb_data_chunk_get_vector(input, 1));
  const ColumnData names(duckdb_data_chunk_get_vector(input, 2));
  const auto* self = static_cast<const Pseudonyms*>(ObjectHandle::find(handles.numbers()[0]));
  if (self == nullptr) {
    throw Error("tresor_pseudonym is for exports only");
  }
  std::unordered_map<std::string_view, std::string> replacements;
  duckdb_vector_ensure_validity_writable(output);
  for (idx_t row = 0; row < duckdb_data_chunk_get_size(input); ++row) {
    if (!names.is_set(row)) {
      duckdb_validity_set_row_invalid(duckdb_vector_get_validity(output), row);
      continue;
    }
    const auto [entry, is_new] = replacements.try_emplace(names.bytes(row));
    if (is_new) {
      entry->second = self->replacement(entry->first, static_cast<Rule>(rules.numbers()[0]));
    }
    duckdb_vector_assign_string_element_len(output, row, entry->second.data(), entry->second.size());
  }
} catch (const std::exception& problem) {
  duckdb_scalar_function_set_error(info, problem.what());
}

bool Pseudonyms::holds_login(std::string_view name) const {
  const std::string folded = lower(name);
  for (size_t start = 0; start < name.size(); ++start) {
    for (size_t length = 1; length <= std::min(name.size() - start, k_longest_login_length); ++length) {
      const bool starts_word = is_word_edge(name, start);
      const bool ends_word = is_word_edge(name, start + length);
      const bool stands_out =
          length >= k_distinctive_login_length ? starts_word || ends_word : starts_word && ends_word;
      if (stands_out && m_logins.contains(std::string_view(folded).substr(start, length))) {
        return true;
      }
    }
  }
  return false;
}

std::string Pseudonyms::replacement(std::string_view name, Rule rule) const {
  const bool is_personal =
      rule == Rule::always || holds_login(name) || (rule == Rule::if_login_or_automatic && has_automatic_name(name));
  return is_personal && !name.empty() ? keyed_digest(m_key, name) : std::string(name);
}

std::string Pseudonyms::call(std::string_view column, Rule rule) const {
  return fmt::format("tresor_pseudonym({}, {}, \"{}\")", m_handle.number(), std::to_underlying(rule), column);
}

std::string Pseudonyms::expression(model::JobColumn column) const {
  return expression(column->name, column);
}

std::string Pseudonyms::expression(std::string_view column, model::JobColumn like) const {
  const auto is_among = [&](const model::JobColumns& columns) { return std::ranges::contains(columns, like); };
  // Groups and workload keys are often one person's own.
  if (is_among({&model::Job::user, &model::Job::group, &model::Job::wckey, &model::Job::mcs_label})) {
    return call(column, Rule::always);
  }
  if (is_among({&model::Job::reservation, &model::Job::reservation_requested})) {
    return call(column, Rule::if_login_or_automatic);
  }
  if (is_among({&model::Job::account, &model::Job::qos, &model::Job::qos_requested, &model::Job::partition,
                &model::Job::node_list, &model::Job::failed_node, &model::Job::features_used, &model::Job::reason})) {
    return call(column, Rule::if_login);
  }
  if (is_among({&model::Job::uid, &model::Job::gid, &model::Job::cancelled_by, &model::Job::association_id,
                &model::Job::wckey_id})) {
    return "NULL::BIGINT";
  }
  return fmt::format("\"{}\"", column);
}

std::string Pseudonyms::expression(model::StepColumn column) const {
  if (column == model::StepColumn(&model::Step::node_list) || column->kind == model::FieldKind::tres_places) {
    return call(column->name, Rule::if_login);
  }
  return column == model::StepColumn(&model::Step::cancelled_by) ? "NULL::BIGINT" : fmt::format("\"{}\"", column->name);
}

} // namespace tresor::store
