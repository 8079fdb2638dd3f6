#include <array>
#include <cerrno>
#include <memory>

#include <arpa/inet.h>
#include <fmt/format.h>
#include <netdb.h>
#include <sys/socket.h>

#include <fovea/core/base/error.h>
#include <fovea/core/base/file_handles.h>
#include <fovea/core/base/host.h>
#include <fovea/core/distributed/sockets.h>

namespace fovea {
namespace {

std::string numeric_address(const sockaddr* address, socklen_t length) {
  std::array<char, NI_MAXHOST> text{};
  getnameinfo(address, length, text.data(), text.size(), nullptr, 0, NI_NUMERICHOST);
  return text.data();
}

}  // namespace

ListeningSocket listen_on_loopback(int port) {
  Descriptor descriptor(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_in address{.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t length = sizeof(address);
  const int reuse = 1;  // so that a restarted job can take its port again at once
  if (descriptor.get() < 0 || setsockopt(descriptor.get(), SOL_SOCKET, SO_REUSEADDR, &reuse, sizeof(reuse)) != 0 ||
      bind(descriptor.get(), generic, length) != 0 || listen(descriptor.get(), SOMAXCONN) != 0 ||
      getsockname(descriptor.get(), generic, &length) != 0) {
    const int code = errno;
    throw RunError(fmt::format("cannot listen on 127.0.0.1:{}: {}", port, system_message(code)),
                   "set MASTER_PORT to a free port");
  }
  return {std::move(descriptor), ntohs(address.sin_port)};
}

Route route_to(const std::string& host) {
  const addrinfo hints{.ai_socktype = SOCK_DGRAM};
  addrinfo* found = nullptr;
  if (const int code = getaddrinfo(host.c_str(), "9", &hints, &found); code != 0) {
    throw InputError(fmt::format("the host of rank 0, '{}', cannot be looked up: {}", host, gai_strerror(code)),
                     "set MASTER_ADDR to an address that every machine of the job can reach");
  }
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> owner(found, freeaddrinfo);
  // Gloo needs one address family on all ranks, so IPv4 goes first wherever there is any.
  for (const int family : {AF_INET, AF_INET6}) {
    for (const addrinfo* entry = found; entry != nullptr; entry = entry->ai_next) {
      if (entry->ai_family != family) continue;
      const Descriptor probe(socket(family, SOCK_DGRAM | SOCK_CLOEXEC, 0));
      sockaddr_storage storage{};
      auto* local = reinterpret_cast<sockaddr*>(&storage);
      socklen_t length = sizeof(storage);
      if (connect(probe.get(), entry->ai_addr, entry->ai_addrlen) == 0 &&
          getsockname(probe.get(), local, &length) == 0) {
        return {numeric_address(local, length), numeric_address(entry->ai_addr, entry->ai_addrlen)};
      }
    }
  }
  throw RunError(fmt::format("there is no route to the host of rank 0, '{}'", host), "check MASTER_ADDR");
}

}  // namespace fovea
