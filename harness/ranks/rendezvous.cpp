#include "ranks/rendezvous.hpp"

#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <random>

#include "util/errors.hpp"
#include "util/files.hpp"
#include "util/machine.hpp"

namespace fp4check {
namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

constexpr std::int64_t kLongestInvitation = 1024;
constexpr auto kTimeToGreet = 2s;

// A socket that `attach`, which is bind or connect, has taken to the address. It has no descriptor if that
// failed.
Socket open_socket(const std::string& address, const std::string& port,
                   int (*attach)(int, const sockaddr*, socklen_t)) {
  addrinfo wanted{};
  wanted.ai_socktype = SOCK_STREAM;
  addrinfo* found = nullptr;
  if (getaddrinfo(address.c_str(), port.c_str(), &wanted, &found) != 0) return Socket();
  const std::shared_ptr<addrinfo> owned(found, freeaddrinfo);
  for (; found != nullptr; found = found->ai_next) {
    Socket socket(::socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
    const int on = 1;
    setsockopt(socket.descriptor(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    if (attach(socket.descriptor(), found->ai_addr, found->ai_addrlen) == 0) return socket;
  }
  return Socket();
}

std::string port_of(const Socket& socket) {
  sockaddr_storage own{};
  socklen_t length = sizeof own;
  std::array<char, NI_MAXSERV> port{};
  getsockname(socket.descriptor(), reinterpret_cast<sockaddr*>(&own), &length);
  getnameinfo(reinterpret_cast<sockaddr*>(&own), length, nullptr, 0, port.data(), port.size(),
              NI_NUMERICSERV);
  return port.data();
}

}  // namespace

Rendezvous::Rendezvous(RankPlan plan, std::chrono::duration<double> patience)
    : plan_(std::move(plan)), patience_(patience) {
  if (plan_.rank != 0) return;
  const std::string address = plan_.starts_the_others() ? "127.0.0.1"
                              : plan_.address.empty()   ? host_name()
                                                        : plan_.address;
  listener_ = open_socket(address, "0", bind);
  if (listener_.descriptor() < 0 || listen(listener_.descriptor(), SOMAXCONN) != 0)
    reject("rank 0 cannot listen at '{}'; give an address of this host with --address", address);
  // The token keeps out the ranks of another run, which may have read an older file.
  std::random_device random;
  invitation_ =
      fmt::format("{} {} {:08x}{:08x}{:08x}", address, port_of(listener_), random(), random(), random());
  if (!plan_.starts_the_others()) write_file(plan_.rendezvous, {invitation_});
}

Rendezvous::~Rendezvous() {
  std::error_code ignored;
  if (plan_.rank == 0 && !plan_.starts_the_others()) std::filesystem::remove(plan_.rendezvous, ignored);
}

void Rendezvous::become(int rank) {
  plan_.rank = rank;
  listener_ = Socket();
}

Link Rendezvous::connect() {
  return {plan_.rank, plan_.size, plan_.rank == 0 ? admit_the_others() : std::vector{call_rank_zero()},
          patience_};
}

std::vector<Socket> Rendezvous::admit_the_others() const {
  std::vector<Socket> sockets(plan_.size - 1);
  const auto is_missing = [](const Socket& socket) { return socket.descriptor() < 0; };
  for (const auto deadline = Clock::now() + patience_; std::ranges::any_of(sockets, is_missing);) {
    if (Clock::now() > deadline) {
      throw RankLost(fmt::format("rank {} did not come within {:.3g} s",
                                 std::ranges::find_if(sockets, is_missing) - sockets.begin() + 1,
                                 patience_.count()));
    }
    pollfd calling{listener_.descriptor(), POLLIN, 0};
    if (poll(&calling, 1, 100) <= 0) continue;
    const Socket caller(accept4(listener_.descriptor(), nullptr, nullptr, SOCK_CLOEXEC));
    try {
      const std::string greeting = caller.receive(kTimeToGreet, 2 * kLongestInvitation);
      if (!greeting.starts_with(invitation_)) continue;
      const Strings words = split(greeting.substr(invitation_.size()), " ");
      const std::int64_t rank = words.size() == 2 ? parse_count(words[0]).value_or(0) : 0;
      if (rank < 1 || rank >= plan_.size || words[1] != std::to_string(plan_.size) ||
          !is_missing(sockets[rank - 1])) {
        reject("a process came as rank {}, which is taken or does not fit --ranks {}", join(words, " of "),
               plan_.size);
      }
      caller.send("");
      sockets[rank - 1] = caller;
    } catch (const RankLost&) {
      continue;  // Whatever called was no rank.
    }
  }
  return sockets;
}

Socket Rendezvous::call_rank_zero() {
  for (const auto deadline = Clock::now() + patience_; Clock::now() < deadline;
       std::this_thread::sleep_for(20ms)) {
    try {
      if (!plan_.starts_the_others()) invitation_ = read_text_file(plan_.rendezvous, kLongestInvitation);
      const Strings words = split(invitation_, " ");
      if (words.size() != 3) continue;
      Socket socket = open_socket(words[0], words[1], ::connect);
      socket.send(fmt::format("{} {} {}", invitation_, plan_.rank, plan_.size));
      static_cast<void>(socket.receive(patience_, 0));
      return socket;
    } catch (const std::runtime_error&) {
      continue;  // Rank 0 has not written its file yet.
    }
  }
  throw RankLost(fmt::format("rank 0 did not answer within {:.3g} s", patience_.count()));
}

}  // namespace fp4check
