// The harness's own connection between ranks, through rank 0. It is no part of what a kernel is tested on.
#pragma once

#include <chrono>
#include <memory>
#include <stdexcept>
#include <thread>

#include "util/text.hpp"

namespace fp4check {

// Another rank has gone, or has been silent for too long.
struct RankLost : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// The ranks reached different steps, as when a kernel refuses a case on only one of them.
struct OutOfStep : std::runtime_error {
  using std::runtime_error::runtime_error;
};

class Socket {
 public:
  explicit Socket(int descriptor = -1);

  [[nodiscard]] int descriptor() const { return owned_ ? *owned_ : -1; }
  // These throw RankLost.
  void send(std::string_view message) const;
  [[nodiscard]] std::string receive(std::chrono::duration<double> patience,
                                    std::uint64_t most_bytes = UINT64_MAX) const;

 private:
  std::shared_ptr<int> owned_;
};

class Link {
 public:
  // Rank 0 has a socket for each other rank, in order, and they have one for it.
  Link(int rank, int size, std::vector<Socket> sockets, std::chrono::duration<double> patience)
      : rank_(rank), size_(size), sockets_(std::move(sockets)), patience_(patience) {}

  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int size() const { return size_; }

  // What each rank gave, in order. All must name the same step.
  [[nodiscard]] Strings share(const std::string& step, std::string_view mine = {}) const;
  void meet_at(const std::string& step) const { static_cast<void>(share(step)); }

  // Until the result is destroyed, the loss of another rank ends this process with `status`, even if a kernel
  // is waiting for that rank.
  [[nodiscard]] std::jthread exit_with_any_rank(int status) const;

 private:
  int rank_;
  int size_;
  std::vector<Socket> sockets_;
  std::chrono::duration<double> patience_;
};

}  // namespace fp4check
