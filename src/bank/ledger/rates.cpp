#include "bank/ledger/rates.hpp"

#include "base/error.hpp"
#include "base/text.hpp"

#include <array>

namespace tresor::bank {
namespace {

constexpr int64_t k_highest_price = 1'000'000;

struct Qualifier {
  std::string_view name;
  std::string Place::* member;
};

// The weightiest first.
constexpr auto k_qualifiers = std::to_array<Qualifier>({{"qos", &Place::qos},
                                                        {"gpu-type", &Place::gpu_type},
                                                        {"class", &Place::node_class},
                                                        {"partition", &Place::partition},
                                                        {"cluster", &Place::cluster}});

bool fits(const Place& wanted, const Place& place) {
  return std::ranges::all_of(k_qualifiers, [&](const Qualifier& qualifier) {
    return (wanted.*qualifier.member).empty() || wanted.*qualifier.member == place.*qualifier.member;
  });
}

std::tuple<int, int, Instant> precedence(const Rate& rate) {
  int count = 0;
  int weight = 0;
  for (const Qualifier& qualifier : k_qualifiers) {
    const int is_named = (rate.place.*qualifier.member).empty() ? 0 : 1;
    count += is_named;
    weight = weight * 2 + is_named;
  }
  return {count, weight, rate.valid.from};
}

Rate parse_rate(std::string_view word, Rate rate) {
  std::string_view rest = word;
  const auto [name, price] = split_once(take_until(rest, ','), '=');
  if (price.empty()) {
    throw CallError("{} is not RESOURCE=PRICE, such as cpu=0.02", in_quotes(word));
  }
  rate.resource = parse_resource(name);
  if (is_priced(rate.resource)) {
    throw CallError("a rate prices cpu, gpu, mem or billing, and not {}", rate.resource);
  }
  if (const std::string type(gpu_type_of(rate.resource)); !type.empty()) {
    rate.place.gpu_type = type;
    rate.resource = k_gpu;
  }
  rate.price = parse_millionths(price, k_highest_price);
  for (const std::string_view part : split(rest, ',')) {
    const auto [key, value] = split_once(part, '=');
    const auto* qualifier = std::ranges::find(k_qualifiers, key, &Qualifier::name);
    if (qualifier == k_qualifiers.end() || value.empty()) {
      throw CallError("{} in {} is none of partition=, class=, gpu-type=, qos= and cluster=", in_quotes(part),
                      in_quotes(word));
    }
    rate.place.*qualifier->member = value;
  }
  rate.place.gpu_type = lower(rate.place.gpu_type);
  return rate;
}

} // namespace

const Rate* find_rate(std::span<const Rate> rates, std::string_view unit, std::string_view resource, const Place& place,
                      Instant moment) {
  const Rate* best = nullptr;
  for (const Rate& rate : rates) {
    if (rate.valid.contains(moment) && rate.resource == resource && rate.unit == unit && fits(rate.place, place) &&
        (best == nullptr || precedence(rate) >= precedence(*best))) {
      best = &rate;
    }
  }
  return best;
}

std::vector<Rate> parse_rates(const std::vector<std::string>& words, const Rate& defaults) {
  if (!is_priced(defaults.unit)) {
    throw CallError("rates are in su or money, and not in {}", in_quotes(defaults.unit));
  }
  if (words.empty()) {
    throw CallError("name at least one price, such as cpu=0.02");
  }
  std::vector<Rate> rates;
  rates.reserve(words.size());
  for (const std::string& word : words) {
    rates.push_back(parse_rate(word, defaults));
  }
  return rates;
}

std::string describe(const Rate& rate) {
  std::string text = fmt::format("{} {} for each {} {}", format_millionths(rate.price), rate.unit, rate.resource,
                                 rate.resource == k_mem ? "GiB-hour" : "hour");
  for (const Qualifier& qualifier : k_qualifiers) {
    if (const std::string& value = rate.place.*qualifier.member; !value.empty()) {
      text += fmt::format(", {} {}", qualifier.name, value);
    }
  }
  return text;
}

} // namespace tresor::bank
