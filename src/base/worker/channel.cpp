#include "base/worker/channel.hpp"

#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>

namespace fp8bench {
namespace {

// A frame is its kind, the length of its text, and the text.
constexpr std::size_t kHeaderBytes = 1 + sizeof(std::size_t);

}  // namespace

Channel::~Channel() { close(socket_); }

void Channel::send(std::string_view message, WorkerEvent::Kind kind) {
  const std::size_t length = message.size();
  std::string frame(kHeaderBytes, static_cast<char>(kind));
  std::memcpy(&frame[1], &length, sizeof length);
  frame += message;
  for (std::string_view rest = frame; !rest.empty();) {
    const ssize_t sent = ::send(socket_, rest.data(), rest.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR) return;
    if (sent > 0) rest.remove_prefix(sent);
  }
}

std::optional<WorkerEvent> Channel::try_receive() {
  std::array<char, 1 << 14> chunk;
  while (true) {
    if (std::optional<WorkerEvent> frame = take_frame()) return frame;
    const ssize_t count = recv(socket_, chunk.data(), chunk.size(), MSG_DONTWAIT);
    if (count <= 0) {
      closed_ = count == 0 || (errno != EAGAIN && errno != EINTR);
      return std::nullopt;
    }
    received_.append(chunk.data(), count);
  }
}

std::optional<WorkerEvent> Channel::take_frame() {
  if (received_.size() < kHeaderBytes) return std::nullopt;
  std::size_t length = 0;
  std::memcpy(&length, &received_[1], sizeof length);
  if (received_.size() - kHeaderBytes < length) return std::nullopt;
  WorkerEvent frame{static_cast<WorkerEvent::Kind>(received_[0]), received_.substr(kHeaderBytes, length)};
  received_.erase(0, kHeaderBytes + length);
  return frame;
}

}  // namespace fp8bench
