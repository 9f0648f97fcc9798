#include "server/authentication.hpp"

#include "base/text.hpp"

#include <openssl/crypto.h>

namespace tresor::server {
namespace {

constexpr std::string_view k_secret_header = "X-Tresor-Proxy-Secret";
constexpr std::string_view k_bearer = "Bearer ";

// A repeated header is refused: a proxy that appends to the client's would otherwise let the client choose.
std::string_view only_header(const Request& request, std::string_view name) {
  std::optional<std::string_view> found;
  for (const auto& [key, value] : request.headers) {
    if (equals_ignoring_case(key, name)) {
      if (found) {
        throw HttpError(400, "the header {} is repeated", name);
      }
      found = trim(value);
    }
  }
  return found.value_or("");
}

// The time taken shows only whether the lengths agree.
bool matches_secret(std::string_view offered, std::string_view secret) {
  return !secret.empty() && offered.size() == secret.size() &&
         CRYPTO_memcmp(offered.data(), secret.data(), secret.size()) == 0;
}

bool comes_from_proxy(const Request& request, const ServeSettings& settings) {
  return std::ranges::contains(settings.trusted_proxies, canonical_address(request.peer)) &&
         matches_secret(only_header(request, k_secret_header), settings.proxy_secret);
}

} // namespace

access::Caller authenticate(const Request& request, const ServeSettings& settings) {
  const std::string_view authorization = only_header(request, "Authorization");
  const bool offers_token = starts_with_ignoring_case(authorization, k_bearer);
  if (offers_token && matches_secret(trim(authorization.substr(k_bearer.size())), settings.token)) {
    return {.is_admin = true};
  }

  // A single sign-on proxy may pass on a bearer token of its own, so a wrong token is not yet a refusal.
  if (comes_from_proxy(request, settings)) {
    const std::string user(only_header(request, settings.user_header));
    if (!user.empty()) {
      return {.user = user, .is_admin = std::ranges::contains(settings.admins, user)};
    }
  }
  throw HttpError(401, "{}",
                  offers_token ? "the token is wrong"
                               : "sign in first: send the header 'Authorization: Bearer TOKEN', or come through the "
                                 "site's portal");
}

} // namespace tresor::server
