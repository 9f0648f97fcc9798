#include "sources/current_facts.hpp"

#include "base/text.hpp"

namespace tresor::sources {
namespace {

constexpr std::string_view k_followed = "followed";

// The stored one may be dated in the future by a wrong clock, and would then outrank this one.
void replace_property(model::WritableFacts& facts, const model::Property& property, Instant as_of) {
  facts.erase(property);
  facts.put(property, as_of);
}

} // namespace

std::string key_of_fact(const model::FactFields& fields) {
  std::string key;
  for (const model::FactField& field : fields.fields()) {
    if (field.is_key) {
      key.append(field.text != nullptr ? field.text->value_or("") : std::to_string(field.number->value_or(0)));
      key.push_back('\0');
    }
  }
  return key;
}

void retire_fact(model::WritableFacts& facts, model::Reservation reservation, Instant as_of) {
  const Instant last_seen = last_followed(facts);
  if (reservation.start > (last_seen > 0 ? last_seen : as_of)) {
    facts.erase(std::move(reservation));
  }
}

void give_release(RecordSink& sink, std::string_view cluster, std::string release) {
  sink.change_facts(cluster, [release = std::move(release)](model::WritableFacts& facts, Instant as_of) {
    if (!model::find_property(facts, model::property::k_slurm_release).value_or("").starts_with(release + ".")) {
      facts.put(model::Property{Name(model::property::k_slurm_release), release}, as_of);
    }
  });
}

void give_sync_property(RecordSink& sink, std::string_view cluster, std::string_view key, std::string value) {
  const model::Property property{.key = Name(key), .value = std::move(value)};
  sink.change_facts(
      cluster, [property](model::WritableFacts& facts, Instant as_of) { replace_property(facts, property, as_of); });
}

Instant last_followed(const model::Facts& facts) {
  return parse_int(model::find_property(facts, k_followed).value_or("")).value_or(0);
}

void give_followed(RecordSink& sink, std::string_view cluster) {
  sink.change_facts(cluster, [](model::WritableFacts& facts, Instant as_of) {
    replace_property(facts, {.key = Name(k_followed), .value = std::to_string(as_of)}, as_of);
  });
}

} // namespace tresor::sources
